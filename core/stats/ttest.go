package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Spread is the mean and standard deviation of N values, at least two.
type Spread struct {
	N               int
	Mean, Deviation float64
}

// SpreadOf sums up at least two values.
func SpreadOf(values []float64) Spread {
	mean, variance := stat.MeanVariance(values, nil)
	return Spread{N: len(values), Mean: mean, Deviation: math.Sqrt(max(0, variance))}
}

func (s Spread) student() distuv.StudentsT { return distuv.StudentsT{Sigma: 1, Nu: float64(s.N - 1)} }

// LowerBound is the one-sided confidence bound on the mean.
func (s Spread) LowerBound(confidence float64) float64 {
	return s.Mean - s.student().Quantile(confidence)*s.Deviation/math.Sqrt(float64(s.N))
}

// UpperBound is its counterpart above the mean.
func (s Spread) UpperBound(confidence float64) float64 { return 2*s.Mean - s.LowerBound(confidence) }

// Interval is Student's 95% interval of the mean, cut off at the least and the most that a value can be.
func (s Spread) Interval(least, most float64) Interval {
	low := s.LowerBound(0.975) // once, as the quantile is most of an assessment's work
	return Interval{Low: max(least, low), High: min(most, 2*s.Mean-low)}
}

// ChanceOfGap is the one-sided p-value of such a gap between the mean and that of so many other values with the same deviation.
func (s Spread) ChanceOfGap(gap float64, others int) float64 {
	return s.lowerTail(-gap, s.Deviation*math.Sqrt(1/float64(s.N)+1/float64(others)))
}

// ChanceUnderZero is the one-sided p-value of a paired t-test, for the spread of the differences.
func (s Spread) ChanceUnderZero() float64 {
	return s.lowerTail(s.Mean, s.Deviation/math.Sqrt(float64(s.N)))
}

// lowerTail takes any shortfall as certain when nothing varies.
func (s Spread) lowerTail(difference, standardError float64) float64 {
	switch {
	case standardError > Tolerance:
		return s.student().CDF(difference / standardError)
	case Under(difference, 0):
		return 0
	}
	return 1
}

// Holm adjusts p-values for being tested together (Holm, 1979), and keeps their order.
func Holm(chances []float64) []float64 {
	order := make([]int, len(chances))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(chances[a], chances[b]) })
	adjusted, highest := make([]float64, len(chances)), 0.0
	for rank, i := range order {
		highest = max(highest, min(1, chances[i]*float64(len(chances)-rank)))
		adjusted[i] = highest
	}
	return adjusted
}
