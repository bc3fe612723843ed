package snapshot

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tenure/core/rules/fault"
)

const (
	// MaxBytes bounds a snapshot's file, which is held in memory.
	MaxBytes = 256 << 20

	format = "tenure-snapshot"
	// version rises only when an older release would misread the file. New fields are passed over.
	version = 1
)

// ErrTooLarge refuses a snapshot that is over the limit.
var ErrTooLarge = fault.New(fault.TooLarge, "the snapshot is over the limit of %d MiB", MaxBytes>>20)

type envelope struct {
	Format   string          `json:"format"`
	Version  int             `json:"version"`
	Checksum string          `json:"checksum"`
	Contents json.RawMessage `json:"contents"`
}

// checksumOf hashes the canonical form of RFC 8785, so that spacing, line ends and the order of keys do not matter.
func checksumOf(contents []byte) (string, error) {
	canonical := jsontext.Value(bytes.Clone(contents))
	err := canonical.Canonicalize()
	return fmt.Sprintf("sha256:%x", sha256.Sum256(canonical)), err
}

// Encode returns the contents as a file, and its checksum.
func Encode(contents Contents) (file []byte, checksum string, err error) {
	encoded, err := json.Marshal(contents)
	if err != nil {
		return nil, "", err
	}
	if checksum, err = checksumOf(encoded); err != nil {
		return nil, "", err
	}
	file = fmt.Appendf(nil, `{"format":%q,"version":%d,"checksum":%q,"contents":%s}`, format, version, checksum, encoded)
	if len(file) > MaxBytes {
		return nil, "", ErrTooLarge
	}
	return file, checksum, nil
}

// Decode reads a file, and refuses one that is cut off, changed or not a snapshot. An error from r comes back as it is.
// A checksum guards against accidents only, so the contents have yet to be validated.
func Decode(r io.Reader) (contents Contents, checksum string, err error) {
	file, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if err != nil {
		return contents, "", err
	}
	if len(file) > MaxBytes {
		return contents, "", ErrTooLarge
	}
	wrapped, err := open(file)
	if err != nil {
		return contents, "", err
	}
	decoder := json.NewDecoder(bytes.NewReader(wrapped.Contents))
	decoder.UseNumber()
	if err := decoder.Decode(&contents); err != nil {
		return contents, "", fault.New(fault.Invalid, "the snapshot is corrupt: %v", err)
	}
	return contents, wrapped.Checksum, nil
}

func open(file []byte) (wrapped envelope, err error) {
	err = json.Unmarshal(file, &wrapped)
	syntax, broken := errors.AsType[*json.SyntaxError](err)
	switch {
	case len(bytes.TrimSpace(file)) == 0:
		return wrapped, fault.New(fault.Invalid, "the file is empty")
	case broken && errors.Is(json.NewDecoder(bytes.NewReader(bytes.TrimSpace(file))).Decode(&struct{}{}), io.ErrUnexpectedEOF):
		return wrapped, fault.New(fault.Invalid, "the snapshot is cut off after %d bytes", len(file))
	case broken:
		return wrapped, fault.New(fault.Invalid, "the file is corrupt, or not JSON, at byte %d: %v", syntax.Offset, syntax)
	case wrapped.Format != format:
		return wrapped, fault.New(fault.Invalid, "the file is not a snapshot from tenure sleep")
	case err != nil:
		return wrapped, fault.New(fault.Invalid,
			"the snapshot has been edited: its version must be a whole number, and its checksum a text")
	case wrapped.Version != version:
		return wrapped, fault.New(fault.Invalid, "the snapshot has version %d of the format, and this Tenure reads version %d",
			wrapped.Version, version)
	}
	if checksum, err := checksumOf(wrapped.Contents); err != nil || checksum != wrapped.Checksum {
		return wrapped, fault.New(fault.Invalid, "the snapshot is corrupt or has been edited: its checksum does not match")
	}
	return wrapped, nil
}
