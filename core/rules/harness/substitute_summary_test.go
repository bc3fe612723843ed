package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASubstitutionsLeadIsRoundedAsItsCheckIs(t *testing.T) {
	for lead, want := range map[float64]string{-0.1907: "trails by at least 19.1 points", 0.0312: "at best 3.1 points better"} {
		assert.Contains(t, Substitution{GreatestLead: lead, MeanCostUSD: 1}.Summary(), want)
	}
}
