package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARemarkOnRefusedRowsPointsOnlyWhereItKnows(t *testing.T) {
	assert.Contains(t, RefusedOutcomes{RefusedFailures: 3}.Remark(3), "may look better")
	assert.Contains(t, RefusedOutcomes{RefusedSuccesses: 3}.Remark(3), "may look worse")
	assert.NotContains(t, RefusedOutcomes{}.Remark(3), "Failures", "none that is known is not none")
	assert.Contains(t, RefusedOutcomes{RefusedFailures: 1}.Remark(3), "too high or too low")
	assert.Contains(t, RefusedOutcomes{RefusedFailures: 1, RefusedSuccesses: 2}.Remark(3), "too high or too low")
}
