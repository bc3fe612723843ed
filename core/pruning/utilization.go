package pruning

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"tenure/core/stats"
)

func (s *scan) utilization(m *member) Signal {
	return newSignal(Utilization, s.UtilizationWeight, s.share(m))
}

func (s *scan) share(m *member) SignalTest {
	if len(s.members) < 2 {
		return untested("share", "It needs an active teammate to share the work with.")
	}
	if s.team.total.tasks == 0 {
		return untested("share", "The team needs tasks in the last "+stats.Plural(s.PruningWindowDays, "day")+".")
	}
	even := float64(s.team.total.tasks) / float64(len(s.members))
	return tested("share",
		fmt.Sprintf("It did %s of the team's %s; an even share is %s.",
			stats.Whole(m.total.tasks), stats.Plural(s.team.total.tasks, "task"), humanize.FormatFloat("#,###.#", even)),
		stats.NewCheck("Part of an even share", stats.Ratio(m.total.tasks, even), stats.IsUnder, s.UtilizationMinimum, stats.Share))
}
