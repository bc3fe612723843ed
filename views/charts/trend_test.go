package charts

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAxisStartsOnOneOfItsLines(t *testing.T) {
	for lowest, want := range map[float64]float64{0.97: 0.9, 0.55: 0.5, 0.35: 0.2, 0.13: 0} {
		low, _ := Trend{Lines: []Line{{Values: []*float64{new(1.0), nil, &lowest}}}}.span()
		assert.Equal(t, want, low, lowest)
	}
}
