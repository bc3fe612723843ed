package stats

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// A bootstrap takes fewer resamples as the data grows, where the interval is narrow anyway.
const (
	mostResamples   = 4000
	fewestResamples = 200
	drawBudget      = 4_000_000
)

// NearestRank is the place, from 1, of the given percentile (0 to 1) among n sorted values.
func NearestRank(n int, share float64) int {
	return min(n, max(1, int(math.Ceil(share*float64(n)-Tolerance))))
}

// Percentile is the nearest-rank percentile of values in rising order, or nil when there are none.
func Percentile(sorted []float64, share float64) *float64 {
	if len(sorted) == 0 {
		return nil
	}
	return new(sorted[NearestRank(len(sorted), share)-1])
}

// DirichletBootstrap returns the 95% interval of a statistic of some items, by weighing them at random (Rubin, 1981).
// The items come in groups of the given sizes, and the statistic is told the weight of each group.
// One made-up item is weighed with them. The statistic is measured twice: with that item the worst there can be, for
// the lower end, and the best, for the upper. So items that all agree still give an interval. For a rate, it is
// Clopper and Pearson's.
func DirichletBootstrap(
	sizes []int,
	seed uint32,
	statistic func(weights []float64, madeUp float64) (low, high float64),
) Interval {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	weights := make([]float64, len(sizes))
	var lows, highs []float64
	for range resamples(len(sizes)) {
		for i, size := range sizes {
			weights[i] = weigh(size, random)
		}
		low, high := statistic(weights, random.ExpFloat64())
		lows = append(lows, low)
		highs = append(highs, high)
	}
	slices.Sort(lows)
	slices.Sort(highs)
	return Interval{Low: *Percentile(lows, 0.025), High: *Percentile(highs, 0.975)}
}

// weigh draws the weight of a group. That of one item is exponential, and the sum of several has a gamma distribution.
func weigh(size int, random *rand.Rand) float64 {
	if size == 1 {
		return random.ExpFloat64()
	}
	return distuv.Gamma{Alpha: float64(size), Beta: 1, Src: random}.Rand()
}

// PercentileBootstrap returns the plain 95% interval of a statistic of n items, which is too narrow where most agree.
// The statistic is told how often each item was drawn, and returns nil where it is undefined.
// The interval is nil when it always is.
func PercentileBootstrap(n int, seed uint32, statistic func(drawn []float64) *float64) *Interval {
	random := Mulberry32(seed)
	drawn := make([]float64, n)
	var values []float64
	for range resamples(n) {
		clear(drawn)
		for range n {
			drawn[random.IntN(n)]++
		}
		if value := statistic(drawn); value != nil {
			values = append(values, *value)
		}
	}
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	return &Interval{Low: *Percentile(values, 0.025), High: *Percentile(values, 0.975)}
}

func resamples(n int) int { return min(mostResamples, max(fewestResamples, drawBudget/max(1, n))) }
