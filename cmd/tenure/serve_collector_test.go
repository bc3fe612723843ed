package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyABusyServerWithASmallHeapCollectsLessOften(t *testing.T) {
	t.Parallel()
	assert.Equal(t, 800, gcPercent(1000, 12<<20), "96 MiB is 8 times the heap")
	assert.Equal(t, 100, gcPercent(99, 12<<20))
	assert.Equal(t, 100, gcPercent(1000, 200<<20))
}
