package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"tenure/core/release"
	"tenure/core/rules/auth"
	"tenure/core/rules/evaluation"
	"tenure/core/rules/harness"
	"tenure/core/rules/stats"
	"tenure/views/shared"
	"tenure/views/ui"
)

// shownFailures bounds the calls that the printed report lists.
const shownFailures = 10

// gateReport is a finished run, as tenure gate tells of it.
type gateReport struct {
	evaluation.Run
	Workspace  auth.Workspace `json:"workspace"`
	Link       string         `json:"link"`
	ReviewLink string         `json:"review_link,omitempty"`
	ExitStatus exitStatus     `json:"exit_status"`
	// outcomes come worst first. Those that passed are there only for a JUnit report.
	outcomes []evaluation.RunOutcome
	// pendingVersion is set, in place of a run, when the suite's file is a change that waits for a reviewer.
	pendingVersion int
}

// newReviewReport is for a file that changes its suite. Nothing is run, since the old suite could pass what the new one fails.
func newReviewReport(server *client, saved release.SavedSuite) gateReport {
	return gateReport{
		Run:            evaluation.Run{Suite: saved.Name},
		Workspace:      server.workspace,
		Link:           server.link("suites", saved.Name),
		ReviewLink:     server.link("approvals", *saved.ApprovalID),
		ExitStatus:     needsReview,
		pendingVersion: *saved.PendingVersion,
	}
}

// asJSON is what --json prints.
func (r gateReport) asJSON() any {
	if r.pendingVersion == 0 {
		return r
	}
	return map[string]any{
		"suite": r.Suite, "pending_version": r.pendingVersion, "workspace": r.Workspace,
		"link": r.Link, "review_link": r.ReviewLink, "exit_status": r.ExitStatus,
	}
}

func newGateReport(server *client, run evaluation.Run) gateReport {
	report := gateReport{Run: run, Workspace: server.workspace, Link: server.link("runs", run.ID), ExitStatus: noVerdict}
	if run.Gate != nil {
		if status, known := gateStatuses[*run.Gate]; known {
			report.ExitStatus = status
		}
	}
	if run.ApprovalID != nil {
		report.ReviewLink = server.link("approvals", *run.ApprovalID)
	}
	return report
}

// verdict gives the gate's word and its reason.
func (r gateReport) verdict() (word, reason string) {
	switch {
	case r.pendingVersion != 0:
		return string(harness.Escalate), fmt.Sprintf(
			"The file changes the suite %s, so nothing was run. Run the gate again once a reviewer has approved version %d.",
			r.Suite, r.pendingVersion)
	case r.IsHandOver():
		return "no verdict", "A run of hand-overs gates no agent."
	case r.Gate == nil && r.Status == harness.Completed:
		return "no verdict", r.Verdict.Summary
	case r.Gate == nil:
		return "no verdict", r.Summary
	case r.WasReviewed():
		return string(*r.Gate), "The gate escalated it, and a reviewer has decided."
	}
	return string(*r.Gate), r.Verdict.Summary
}

func (r gateReport) checks() []stats.Check {
	if r.Gate == nil {
		return r.Checks
	}
	return slices.Concat(labelCAS(r.Verdict.BlockChecks, "to avoid a block"), labelCAS(r.Verdict.DeployChecks, "to deploy"))
}

// labelCAS says what the check of CAS among these is for, since it is the one figure that has two thresholds.
func labelCAS(checks []stats.Check, purpose string) []stats.Check {
	checks = slices.Clone(checks)
	for i := range checks {
		if checks[i].Name == "CAS" {
			checks[i].Name += ", " + purpose
		}
	}
	return checks
}

// summary says in a few sentences what was run, and how it scored.
func (r gateReport) summary() []string {
	tested := strings.TrimSpace(r.Agent + " " + r.AgentVersion)
	if r.Candidate {
		tested = r.Tested()
	}
	lines := []string{fmt.Sprintf("Run %d of %s on version %d of the suite %q, with seed %d, in the workspace %s.",
		r.ID, tested, r.SuiteVersion, r.Suite, r.Seed, r.Workspace.Name)}
	if card := r.GatedScore(); card.CAS != nil {
		lines = append(lines, card.Summary, measured(card.Metrics))
	}
	if r.Regression != nil && !r.HasRegressed() {
		lines = append(lines, r.Regression.Summary)
	}
	return lines
}

func (r gateReport) print(out io.Writer) {
	word, reason := r.verdict()
	fmt.Fprintf(out, "%s: %s\n\n", strings.ToUpper(word), printable(reason))
	if r.pendingVersion != 0 {
		fmt.Fprintf(out, "A reviewer decides at %s\n", r.ReviewLink)
		return
	}
	for _, line := range r.summary() {
		fmt.Fprintln(out, printable(line))
	}
	r.printChecks(out)
	r.printFailures(out)
	fmt.Fprintf(out, "\nSee %s\n", r.Link)
	if r.ExitStatus == needsReview {
		fmt.Fprintf(out, "A reviewer decides at %s\n", r.ReviewLink)
		fmt.Fprintf(out, "After that, read the verdict with: tenure gate --run %d\n", r.ID)
	}
}

// measured names the metrics that the suite measures, each with its score.
func measured(metrics harness.RunMetrics) string {
	var scores []string
	for _, metric := range shared.CASMetrics {
		if score := metric.Value(metrics); score != nil {
			scores = append(scores, fmt.Sprintf("%s (%s) is %s.", metric.Name, metric.Term, ui.Score(score)))
		}
	}
	return strings.Join(scores, " ")
}

func (r gateReport) printChecks(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for i, check := range r.checks() {
		if i == 0 {
			fmt.Fprintln(table, "\n\tCheck\tObserved\tRequired")
		}
		result := "NOT MET"
		if check.Met {
			result = "met"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", result, check.Name, check.ObservedText(), check.RequiredText())
	}
	table.Flush()
}

// failures are the worst of the calls that did not pass.
func (r gateReport) failures() []evaluation.RunOutcome {
	worst := slices.Clone(r.outcomes[:min(len(r.outcomes), shownFailures)])
	return slices.DeleteFunc(worst, func(outcome evaluation.RunOutcome) bool { return outcome.Passed })
}

func (r gateReport) printFailures(out io.Writer) {
	for i, outcome := range r.failures() {
		if i == 0 {
			fmt.Fprintf(out, "\nCalls with faults, worst first (up to %d):\n", shownFailures)
		}
		fmt.Fprintf(out, "  %s: %s\n", printable(outcome.ScenarioID), printable(strings.Join(faultsOf(outcome), " ")))
	}
}

// faultsOf gives a sentence for each.
func faultsOf(outcome evaluation.RunOutcome) []string {
	if outcome.State == harness.Unreachable && outcome.Answer.Error != "" {
		return append(slices.Clone(outcome.Problems), ui.Sentence(outcome.Answer.Error))
	}
	return outcome.Problems
}
