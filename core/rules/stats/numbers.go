package stats

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Whole writes a count with its thousands apart.
func Whole[N int | int64](count N) string { return humanize.Comma(int64(count)) }

// Plural writes a count with its noun, such as "1 episode" or "1,200 episodes".
func Plural(count int, noun string) string {
	return Whole(count) + " " + english.PluralWord(count, noun, "")
}

// Signed writes a change with its sign, unless it rounds to zero.
func Signed(change float64, decimals int) string {
	digits := strconv.FormatFloat(math.Abs(change), 'f', decimals, 64)
	switch {
	case strings.Trim(digits, "0.") == "":
		return digits
	case change < 0:
		return "−" + digits
	}
	return "+" + digits
}

// Dollars has more decimals for the fractions of a cent that one task can cost.
func Dollars(usd float64) string {
	sign := ""
	amount := math.Abs(usd)
	if usd < 0 {
		sign = "−"
	}
	switch {
	case amount >= 1 || amount == 0:
		return sign + "$" + humanize.FormatFloat("#,###.##", amount)
	case amount < 0.00005:
		return sign + "under $0.0001"
	}
	return fmt.Sprintf("%s$%.4f", sign, amount)
}

// FirstFew lists at most so many names and counts the rest, such as "atlas, finch and 3 more".
func FirstFew(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
