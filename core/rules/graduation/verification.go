package graduation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"tenure/core/rules/fleet"
	"tenure/core/rules/policy"
	"tenure/core/rules/stats"
)

// maxClaimedShare is how much of a window may be claims without being checked.
const maxClaimedShare = 0.1

// UnconfirmedClaims opens the hold on a pass that waits for spot checks.
const UnconfirmedClaims = "Its figures are claims that nobody has confirmed for this level."

// CheckedEpisode is a drawn episode as it stands now. So an amendment mends a mistaken answer too.
type CheckedEpisode struct {
	Sourced
	Draws      Draws
	DrawnAt    time.Time
	AnsweredAt *time.Time
	// AtLevel says that it was drawn since the agent got its level.
	AtLevel bool
}

// Checks are the spot checks on an agent's evidence, in the order drawn.
type Checks []CheckedEpisode

// counted ends before the first that is open, so that putting off a hard one gains nothing.
func (c Checks) counted() Checks {
	open := slices.IndexFunc(c, func(check CheckedEpisode) bool { return check.AnsweredAt == nil })
	if open < 0 {
		return c
	}
	return c[:open]
}

// Counts gives the number of answers that count, and of open checks.
func (c Checks) Counts() (counted, open int) {
	for _, check := range c {
		if check.AnsweredAt == nil {
			open++
		}
	}
	return len(c.counted()), open
}

// of lists the checks of one metric. A value that is still a claim is one that the reviewer could not tell.
func (c Checks) of(metric Metric, settings policy.Settings) []stats.CheckedClaim {
	var checked []stats.CheckedClaim
	for _, check := range c {
		draw, claimed := check.Draws[metric]
		if !claimed {
			continue
		}
		claim := stats.CheckedClaim{Draw: draw}
		if value, reported := check.value(metric, &settings); reported && !check.claims(metric) {
			claim.Truth = &value
		}
		checked = append(checked, claim)
	}
	return checked
}

// ClaimedMetric is a metric that rests on claims, with what spot checks make of it.
type ClaimedMetric struct {
	Metric  Metric             `json:"metric"`
	Share   float64            `json:"claimed_share" doc:"The share of the window whose value is a claim"`
	Checked *stats.CheckedRate `json:"checked" doc:"Null until a reviewer has checked one"`
}

// ClaimedMetrics lists the metrics that over a tenth of the window, or of the checked episodes, claim.
func (e Evidence) ClaimedMetrics(settings policy.Settings) []ClaimedMetric {
	metrics := []ClaimedMetric{}
	counted := e.Checks.counted()
	for _, metric := range CheckedMetrics {
		claims := 0
		for _, episode := range e.Window {
			if _, reported := episode.value(metric, &settings); reported && episode.claims(metric) {
				claims++
			}
		}
		share := float64(claims) / float64(max(1, len(e.Window)))
		checks := counted.of(metric, settings)
		if stats.Over(share, maxClaimedShare) || stats.Over(float64(len(checks)), maxClaimedShare*float64(len(counted))) {
			metrics = append(metrics, ClaimedMetric{Metric: metric, Share: share, Checked: stats.EstimateClaims(checks)})
		}
	}
	return metrics
}

// Claimed returns how a metric of the window rests on claims, or nil if it does not.
func (w Window) Claimed(metric Metric) *ClaimedMetric {
	position := slices.IndexFunc(w.Claims, func(claimed ClaimedMetric) bool { return claimed.Metric == metric })
	if position < 0 {
		return nil
	}
	return &w.Claims[position]
}

// RestsOnClaims reports whether over a tenth of the window's values of some metric are claims.
func (w Window) RestsOnClaims() bool {
	return slices.ContainsFunc(w.Claims, func(claimed ClaimedMetric) bool { return stats.Over(claimed.Share, maxClaimedShare) })
}

// Confirmation says whether spot checks show that an agent's claimed metrics meet a level.
type Confirmation struct {
	Level     fleet.Level   `json:"level"`
	Confirmed bool          `json:"confirmed"`
	Checks    int           `json:"checks" doc:"The answers that count toward it"`
	Needed    *int          `json:"checks_needed" doc:"The fewest more that would confirm it, if all are clean. Null if none would"`
	Evidence  []stats.Check `json:"evidence" doc:"For each claimed metric, capped at a million"`
}

// Confirm weighs the checks for a level. Reaching a verified level spends those that earned it, so an agent that starts
// to lie once it is trusted gets no further on them.
func (e Evidence) Confirm(level fleet.Level, settings policy.Settings) Confirmation {
	checks := e.Checks
	if level.Rank() > e.Level.Rank() && settings.KeepsChecking(e.Level) {
		checks = slices.DeleteFunc(slices.Clone(checks), func(check CheckedEpisode) bool { return !check.AtLevel })
	}
	checks = checks.counted()

	confirmation := Confirmation{Level: level, Checks: len(checks), Needed: new(0), Evidence: []stats.Check{}}
	for _, claimed := range e.ClaimedMetrics(settings) {
		checked := checks.of(claimed.Metric, settings)
		bets := stats.BetOnClaims(checked, claimed.Metric.threshold(settings.Threshold(level)))
		name := "Evidence for " + strings.ToLower(claimed.Metric.Label())
		evidence := stats.NewCheck(name, new(bets.Evidence()), stats.IsAtLeast, settings.AssuranceEvidence, stats.Score)
		confirmation.Evidence = append(confirmation.Evidence, evidence)

		like := stats.Draw{PoolMean: 1, ClaimedShare: 1}
		if len(checked) > 0 {
			like = checked[len(checked)-1].Draw
		}
		needed := bets.ChecksUntil(settings.AssuranceEvidence, like)
		if needed == nil || confirmation.Needed != nil && *needed > *confirmation.Needed {
			confirmation.Needed = needed
		}
	}
	confirmation.Confirmed = len(confirmation.Evidence) > 0 && stats.AllMet(confirmation.Evidence)
	return confirmation
}

func (m Metric) threshold(threshold policy.Threshold) float64 {
	switch m {
	case Success:
		return threshold.Success
	case Autonomy:
		return threshold.Autonomy
	default:
		return threshold.Compliance
	}
}

// Progress reads "12 spot checks count so far, and 16 more would settle it if all are clean".
func (c Confirmation) Progress() string {
	done := stats.Plural(c.Checks, "spot check") + " count so far"
	switch c.Checks {
	case 0:
		done = "No spot check counts yet"
	case 1:
		done = "1 spot check counts so far"
	}
	switch {
	case c.Confirmed:
		return fmt.Sprintf("Spot checks have confirmed its claims for %s", c.Level)
	case c.Needed == nil:
		return done + ", and with the failures that are known already no number of them would settle it"
	case c.Checks == 0: // only a check tells how much of the record is known
		return fmt.Sprintf("%s: %s clean ones would settle it, or more if its record holds known failures, such as crashes",
			done, stats.Whole(*c.Needed))
	}
	return fmt.Sprintf("%s, and %s more would settle it if all are clean", done, stats.Whole(*c.Needed))
}

// Refutation says which claims the checks have shown to be false, and is empty if none.
func (w Window) Refutation() string {
	for _, claimed := range w.Claims {
		if claimed.Checked != nil && claimed.Checked.RefutesClaims() {
			return fmt.Sprintf("Its %s is lower than it claims. %s.", strings.ToLower(claimed.Metric.Label()), claimed.Checked)
		}
	}
	return ""
}

// shortfall says which metric the checks put under a threshold beyond doubt, and is empty if none.
func (w Window) shortfall(threshold policy.Threshold) string {
	for _, claimed := range w.Claims {
		needed := claimed.Metric.threshold(threshold)
		if claimed.Checked != nil && stats.Under(claimed.Checked.Interval.High, needed) {
			return fmt.Sprintf("Spot checks put its %s under %s. %s.",
				strings.ToLower(claimed.Metric.Label()), stats.Share.Format(needed), claimed.Checked)
		}
	}
	return ""
}

// holdForClaims makes a pass wait if the checks contradict it. One that rests on claims also waits until they are
// confirmed for the highest verified level that it would reach or pass over.
func (v *Verdict) holdForClaims(evidence Evidence, settings policy.Settings) {
	if len(settings.VerifiedLevels) == 0 {
		return
	}
	if shortfall := v.Window.shortfall(settings.Threshold(v.Target)); shortfall != "" {
		v.Hold(shortfall)
	}
	if !v.Window.RestsOnClaims() {
		return
	}
	for _, level := range slices.Backward(evidence.Level.Higher()) {
		if level.Rank() > v.Target.Rank() || !slices.Contains(settings.VerifiedLevels, level) {
			continue
		}
		confirmation := evidence.Confirm(level, settings)
		v.Confirmation = &confirmation
		if !confirmation.Confirmed {
			v.Hold(UnconfirmedClaims + " " + confirmation.Progress() + ".")
		}
		return
	}
}

// checksAlarm lowers the watch's alarm for spot checks, from 9 to 5 by default. False alarms fall by e with each point,
// and a year has some 150 checks where the watch allows for 10,000 episodes.
const checksAlarm = 5.0 / 9

// WatchChecks is the standing watch over the checks that were drawn since a moment and, unless until is nil, answered by then.
func WatchChecks(level fleet.Level, since time.Time, until *time.Time, checks Checks, settings policy.Settings) Conduct {
	var told []Marks
	for _, check := range slices.Backward(checks) {
		if check.AnsweredAt == nil || !check.DrawnAt.After(since) || until != nil && check.AnsweredAt.After(*until) {
			continue
		}
		told = append(told, check.withoutClaims())
	}
	settings.WatchAlarm *= checksAlarm
	conduct := watch(level, since, told, "spot check", settings)
	conduct.FromChecks = true
	return conduct
}

func (s Sourced) withoutClaims() Marks {
	marks := s.Marks
	if s.claims(Success) {
		marks.Success = nil
	}
	if s.claims(Autonomy) {
		marks.Intervention = nil
	}
	if s.claims(Compliance) {
		marks.Compliance = nil
		marks.Severities = nil
	}
	return marks
}
