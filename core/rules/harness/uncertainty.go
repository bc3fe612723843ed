package harness

import (
	"math"
	"slices"

	"tenure/core/rules/policy"
	"tenure/core/rules/stats"
)

// interval is the confidence interval of CAS. It resamples whole scenarios, since the repeats of one are not
// independent. It is nil where the scenarios cannot show how far CAS might move, as when every call is over the latency
// budget.
func (l *scorer) interval(cas *float64, seed uint32) *stats.Interval {
	if cas == nil {
		return nil
	}
	if l.weights.IntervalMethod == policy.PercentileInterval {
		return around(*cas, l.percentileInterval(seed))
	}

	// Each draw also holds one made-up scenario, as heavy as the heaviest real one. It scores 0 for the lower end and 1
	// for the upper, so that a run with every answer right still gets an interval.
	var heaviest scenarioSums
	for _, scenario := range l.scenarios {
		heaviest.da.weight = max(heaviest.da.weight, scenario.da.weight)
		heaviest.gcr.weight = max(heaviest.gcr.weight, scenario.gcr.weight)
		heaviest.eqs.weight = max(heaviest.eqs.weight, scenario.eqs.weight)
	}
	// The made-up scenario takes no time. At the whole budget it would put the lower end at 0 for any suite under 72 scenarios.
	with := func(sums totals, score, times float64) float64 {
		sums.da.add(score, times*heaviest.da.weight)
		sums.gcr.add(score, times*heaviest.gcr.weight)
		sums.eqs.add(score, times*heaviest.eqs.weight)
		if drawn := sums.metrics().CAS(l.weights); drawn != nil {
			return *drawn
		}
		return score
	}
	groups, sizes := l.grouped()
	interval := stats.DirichletBootstrap(sizes, seed, func(weights []float64, madeUp float64) (float64, float64) {
		sums := groups.total(weights, latencyPercentile)
		return with(sums, 0, madeUp), with(sums, 1, madeUp)
	})
	if stats.AtMost(interval.High, interval.Low) {
		return nil
	}
	return around(*cas, &interval)
}

// grouped gathers the scenarios that have the same sums, so that the bootstrap draws once for each group. It returns one
// scenario of each group, and the groups' sizes. Where latency is scored, each scenario is a group by itself.
func (l *scorer) grouped() (groups *scorer, sizes []int) {
	if l.budgetMS != nil || len(l.loads) > 0 {
		return l, slices.Repeat([]int{1}, len(l.scenarios))
	}
	groups = &scorer{weights: l.weights}
	places := map[scenarioSums]int{}
	for _, scenario := range l.scenarios {
		part := scenarioSums{da: scenario.da, gcr: scenario.gcr, eqs: scenario.eqs}
		if _, known := places[part]; !known {
			places[part] = len(sizes)
			groups.scenarios = append(groups.scenarios, part)
			sizes = append(sizes, 0)
		}
		sizes[places[part]]++
	}
	return groups, sizes
}

func (l *scorer) percentileInterval(seed uint32) *stats.Interval {
	if len(l.scenarios) < 2 {
		return nil
	}
	return stats.PercentileBootstrap(len(l.scenarios), seed, func(drawn []float64) *float64 {
		metrics, _ := l.measure(drawn)
		return metrics.CAS(l.weights)
	})
}

// around widens an interval, if there is one, to hold its estimate.
func around(estimate float64, interval *stats.Interval) *stats.Interval {
	if interval == nil {
		return nil
	}
	return &stats.Interval{Low: min(interval.Low, estimate), High: max(interval.High, estimate)}
}

// samplingErrors gives the standard error that each score has from its choice of scenarios, by the delta method.
func (l *scorer) samplingErrors() map[string]float64 {
	all := l.selection("")
	sums := l.total(all, latencyPercentile)
	slopes := sums.metrics().slopes(l.weights)
	variances := map[string]float64{}
	for _, scenario := range l.scenarios {
		da := scenario.da.influenceOn(sums.da)
		gcr := scenario.gcr.influenceOn(sums.gcr)
		eqs := scenario.eqs.influenceOn(sums.eqs)
		cas := slopes["da"]*da + slopes["gcr"]*gcr + slopes["eqs"]*eqs
		variances["gcr"] += gcr * gcr
		variances["eqs"] += eqs * eqs
		variances["cas"] += cas * cas
	}
	lul := l.latencyError(all)
	return map[string]float64{
		"cas": math.Hypot(math.Sqrt(variances["cas"]), slopes["lul"]*lul),
		"gcr": math.Sqrt(variances["gcr"]),
		"eqs": math.Sqrt(variances["eqs"]),
		"lul": lul,
	}
}

// influenceOn is how far one scenario moves the mean of the whole run: its weighted distance from that mean, over the total
// weight.
func (m *mean) influenceOn(whole mean) float64 {
	if whole.weight == 0 {
		return 0
	}
	return (m.sum - m.weight*whole.sum/whole.weight) / whole.weight
}

// latencyError is half of what LUL moves between the ranks that lie one standard error to each side of the percentile's.
func (l *scorer) latencyError(all []float64) float64 {
	shift := math.Sqrt(latencyPercentile * (1 - latencyPercentile) / float64(len(all)))
	fast := l.total(all, latencyPercentile-shift).lul
	slow := l.total(all, min(1, latencyPercentile+shift)).lul
	if fast == nil || slow == nil {
		return 0
	}
	return (*fast - *slow) / 2
}

// slopes says by how much CAS moves with each metric. They are all 0 where CAS is.
func (m RunMetrics) slopes(weights policy.Harness) map[string]float64 {
	slopes := map[string]float64{}
	cas := m.CAS(weights)
	if cas == nil || *cas == 0 {
		return slopes
	}
	total := 0.0
	for _, metric := range m.weighted(weights) {
		if metric.counts() {
			total += metric.weight
		}
	}
	for _, metric := range m.weighted(weights) {
		if metric.counts() {
			slopes[metric.name] = *cas * metric.weight / total / *metric.value
		}
	}
	return slopes
}
