package importer

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// maxCounted bounds how many distinct rows are remembered, at about 40 bytes each.
const maxCounted = 1 << 19

// identifier makes ids for rows that have none. Stored episodes depend on its exact output:
// any change makes every file that was imported before import again.
//
// An id is a digest of the row and of how many equal rows came before, so it survives
// the sorting, mending, adding and removing of other rows.
type identifier struct {
	// context is what the options say about which work this is.
	context string
	// chained makes each id depend on all rows before it, so that an episode that ended
	// alike in two runs of a benchmark is counted in both.
	chained bool
	seen    map[uint64]uint32
	rows    uint64
	// names holds the folded form of a table's column names.
	names map[string]string
	// timeColumn holds the episode's time, which is in the date order dateOrder. Other dates must show their own.
	timeColumn, dateOrder string
}

var (
	plainNumber = regexp.MustCompile(`^(-?\d+)(?:[.,](\d*?)0*)?$`)
	dateStart   = regexp.MustCompile(`^\d{1,4}[./-]\w{1,3}[./-]\d{1,4}`)
	flagDigits  = map[string]string{"true": "1", "false": "0"}
)

func (f *File) newIdentifier() *identifier {
	constants := f.constants
	context := fmt.Sprintf("%q %q %q %q %d", constants.AgentVersion, constants.Model, constants.TaskType, constants.TaskID, constants.Timestamp.Unix())
	return &identifier{
		context: context, chained: f.Format == TauBench || f.Format == Promptfoo, seen: map[uint64]uint32{}, names: map[string]string{},
		timeColumn: f.Mapping()["timestamp"], dateOrder: f.notation.dateOrder,
	}
}

func (i *identifier) next(values map[string]any) string {
	digest := sha256.Sum256([]byte(i.context + i.content(values)))
	if i.chained {
		i.context = string(digest[:])
	}
	return hex.EncodeToString(digest[:12]) + fmt.Sprint("-", i.occurrence(binary.BigEndian.Uint64(digest[:])))
}

// occurrence numbers equal rows from 1. When no more can be remembered, a new row takes its position.
func (i *identifier) occurrence(key uint64) uint64 {
	i.rows++
	if _, known := i.seen[key]; !known && len(i.seen) >= maxCounted {
		return i.rows
	}
	i.seen[key]++
	return uint64(i.seen[key])
}

// content spells a row without what saving it again can change: the order of columns, and how each cell is spelt.
func (i *identifier) content(values map[string]any) string {
	parts := make([]string, 0, len(values))
	for name, value := range values {
		switch v := value.(type) {
		case nil:
		case cell:
			if _, ok := i.names[name]; !ok {
				i.names[name] = fold(name)
			}
			parts = append(parts, i.names[name]+"\x00"+i.respell(name, strings.TrimSpace(string(v))))
		default:
			parts = append(parts, name+"\x00"+asString(value))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "\x00")
}

// respell gives one spelling to the numbers, flags and times that a spreadsheet rewrites. A time is taken without the import's zone, which can change.
func (i *identifier) respell(column, text string) string {
	if len(text) > maxTimeLength {
		return strings.ToLower(text)
	}
	if number := plainNumber.FindStringSubmatch(text); number != nil {
		return strings.TrimSuffix(number[1]+"."+number[2], ".")
	}
	if column == i.timeColumn || dateStart.MatchString(text) {
		n := notation{zone: time.UTC}
		if column == i.timeColumn {
			n.dateOrder = i.dateOrder
		}
		if at, err := readTime(&n, text); err == nil && !at.IsZero() {
			return at.Format(time.RFC3339Nano)
		}
	}
	text = strings.ToLower(text)
	return cmp.Or(flagDigits[text], text)
}
