package charts

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCloseLabelsLeanApart(t *testing.T) {
	group := Group{Points: []Point{{X: 0.001}, {X: 0.002}, {X: 0.9}, {X: 1}}}
	aligns := func(x Axis) (all []string) {
		for _, dot := range (Plot{X: x, Groups: []Group{group}}).dots(group) {
			all = append(all, dot.Label.Align)
		}
		return all
	}
	assert.Equal(t, []string{"right", "left", "center", "center"}, aligns(Axis{}))
	// A doubling is a tenth of three decades, and 0.9 to 1 is a sixty-fifth.
	assert.Equal(t, []string{"center", "center", "right", "left"}, aligns(Axis{Log: true}))
}
