package shared

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"tenure/core/rules/fleet"
	"tenure/core/rules/routing"
)

// Where returns the items that pass a test, in a new list.
func Where[T any](items []T, holds func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !holds(item) })
}

// NamesOf returns the name of each item.
func NamesOf[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		names = append(names, name(item))
	}
	return names
}

// AgentNames returns the name of each agent.
func AgentNames(agents []fleet.Agent) []string {
	return NamesOf(agents, func(agent fleet.Agent) string { return agent.Name })
}

// DomainNames returns the name of each domain.
func DomainNames(domains []routing.Domain) []string {
	return NamesOf(domains, func(domain routing.Domain) string { return domain.Name })
}

// TeamNames returns the names of the teams that are not retired.
func TeamNames(teams []fleet.Team) []string {
	working := Where(teams, func(team fleet.Team) bool { return team.RetiredAt == nil })
	return NamesOf(working, func(team fleet.Team) string { return team.Name })
}

// NamesInBrief lists the first few of one or more names.
func NamesInBrief(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d others", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return english.WordSeries(names, "and")
}
