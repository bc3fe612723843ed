package pruning

import (
	"cmp"
	"fmt"

	"tenure/core/rules/stats"
)

// match is the teammate that comes closest to making an agent redundant.
type match struct {
	teammate   *member
	similarity float64
	// covered counts the agent's tasks that the teammate could take.
	covered int
}

// bestMatch prefers, among teammates that are similar enough, the one that covers most tasks; failing any, the most similar.
// The teammate is nil when none shares a skill.
func (s *scan) bestMatch(m *member) match {
	var best, nearest match
	for i, shared := range s.skills.overlaps(m.profile) {
		other := s.skills.profiles[i]
		teammate := otherThan(m, other.members)
		if shared == 0 || teammate == nil {
			continue
		}
		union := len(m.profile.skills) + len(other.skills) - int(shared)
		candidate := match{teammate: teammate, similarity: float64(shared) / float64(union)}
		if candidate.similarity > nearest.similarity {
			nearest = candidate
		}
		if stats.AtLeast(candidate.similarity, s.RedundancyThreshold) {
			candidate.teammate, candidate.covered = s.bestCover(m, other)
			if cmp.Or(cmp.Compare(candidate.covered, best.covered), cmp.Compare(candidate.similarity, best.similarity)) > 0 {
				best = candidate
			}
		}
	}
	if best.teammate == nil && nearest.teammate != nil {
		nearest.teammate, nearest.covered = s.bestCover(m, nearest.teammate.profile)
		return nearest
	}
	return best
}

// bestCover finds, among the teammates with one set of skills, the one that could take most of an agent's tasks.
func (s *scan) bestCover(m *member, skills *profile) (best *member, covered int) {
	// These skills allow at most this many of the agent's tasks.
	within := 0
	for _, work := range m.work {
		if skills.hasAll(work.RequiredSkills) {
			within += work.Tasks
		}
	}
	for _, teammate := range skills.members {
		if teammate == m {
			continue
		}
		if tasks := s.coveredTasks(m, teammate); best == nil || tasks > covered {
			best = teammate
			covered = tasks
		}
		if covered == within { // no other can do better
			break
		}
	}
	return best, covered
}

func (s *scan) coveredTasks(m, teammate *member) (tasks int) {
	for _, work := range m.work {
		if s.canTake(teammate, work) {
			tasks += work.Tasks
		}
	}
	return tasks
}

func (s *scan) redundancy(m *member, best match) Signal {
	return newSignal(Redundancy, s.RedundancyWeight, s.overlap(m, best))
}

// overlap fires when one teammate has nearly the same skills and could take nearly all of the agent's tasks.
func (s *scan) overlap(m *member, best match) SignalTest {
	compared := "skill"
	if len(m.Skills) == 0 {
		compared = "task type"
	}
	similar := stats.NewCheck("Overlap in "+compared+"s", &best.similarity, stats.IsAtLeast, s.RedundancyThreshold, stats.Share)
	tasks := m.workTasks()
	switch {
	case len(s.members) < 2:
		return untested("overlap", "It needs an active teammate to be compared with.")
	case len(m.profile.skills) == 0:
		return untested("overlap", "It needs declared skills, or tasks whose types stand in for them.")
	case best.teammate == nil:
		return tested("overlap", "No teammate shares a "+compared+" with it.", similar)
	case tasks == 0:
		window := stats.Plural(s.PruningWindowDays, "day")
		return untested("overlap", "It needs tasks in the last "+window+", to tell whether a teammate could take them.")
	}
	coverage := stats.Ratio(best.covered, tasks)
	covers := stats.NewCheck("Tasks that teammate could take", coverage, stats.IsAtLeast, s.RedundancyCoverage, stats.Share)
	summary := fmt.Sprintf("Its %ss overlap %s with those of %s, which could take %s of its %s.",
		compared, similar.ObservedText(), best.teammate.Name, stats.Whole(best.covered), stats.Plural(tasks, "task"))
	return tested("overlap", summary, similar, covers)
}
