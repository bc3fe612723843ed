package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tenure/core/release"
	"tenure/core/rules/evaluation"
	"tenure/core/rules/harness"
	"tenure/core/rules/listing"
)

const (
	needsReview exitStatus = 2
	noVerdict   exitStatus = 3

	// These bound the pause between two polls of a run.
	shortestPause = 10 * time.Millisecond
	longestPause  = 100 * time.Millisecond
	// gateOutage is how long the gate waits for a server that has gone, since a run survives a restart.
	gateOutage = time.Minute
)

var gateStatuses = map[harness.GateDecision]exitStatus{harness.Deploy: 0, harness.Block: 1, harness.Escalate: needsReview}

type gateOptions struct {
	release.RunRequest
	runID          int64
	address, model string
	// These are paths, with what goes with each.
	suiteFile, justification  string
	answers                   string
	results, provider, scorer string
	junit, markdown, dataDir  string

	wait time.Duration
	json bool
}

// endpointSecretVariable holds the candidate's bearer token, which a flag would show to other users of the machine.
const endpointSecretVariable = "TENURE_ENDPOINT_SECRET"

// body is that of POST /runs. It spells the endpoint out, since an Endpoint's own JSON leaves the secret out.
func (o gateOptions) body() any {
	body := struct {
		release.RunRequest
		Endpoint map[string]string `json:"endpoint,omitempty"`
	}{RunRequest: o.RunRequest}
	if o.address != "" || o.model != "" {
		body.Endpoint = map[string]string{"url": o.address, "model": o.model, "secret": os.Getenv(endpointSecretVariable)}
	}
	return body
}

func gateCommand() *cobra.Command {
	var options gateOptions
	var seed int
	command := &cobra.Command{
		Use:   "gate",
		Short: "Run a suite against an agent, and exit with the release gate's verdict",
		Long: "Run a suite against an agent and wait for the gate, or read a run's verdict after its review.\n\n" +
			"The exit status is 0 for deploy, 1 for block, 2 for escalate, and 3 for no verdict or any error.\n" +
			"It calls TENURE_URL with TENURE_TOKEN, or else the server that runs from the data folder.",
		Example: "  tenure gate --agent refunder --suite refunds --version 1.4.0 --endpoint http://10.0.0.7:8090\n" +
			"  tenure gate --agent refunder --suite-file evals/refunds.yaml --markdown gate.md\n" +
			"  tenure gate --agent refunder --suite refunds-promptfoo --results results.json\n" +
			"  tenure gate --run 42",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("seed") {
				options.Seed = &seed
			}
			// An unset variable in a CI job must not gate the running version in the candidate's place, or another suite.
			for _, name := range []string{"version", "endpoint", "model", "suite", "suite-file", "answers", "results"} {
				flag := command.Flags().Lookup(name)
				if flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
					return fmt.Errorf("--%s is empty", name)
				}
			}
			if err := options.settle(); err != nil {
				return err
			}
			return gate(command.Context(), options, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Agent, "agent", "", "the `NAME` of the agent to call")
	flags.StringVar(&options.Suite, "suite", "", "the `NAME` of the suite (default: that of --suite-file, less its extension)")
	flags.StringVar(&options.suiteFile, "suite-file", "",
		"run the suite in `FILE`: a new one is saved, and a changed one goes to a reviewer instead")
	flags.StringVar(&options.justification, "justification", "", "`TEXT` that tells the reviewer why that file changed")
	flags.StringVar(&options.answers, "answers", "", "score the recorded answers in `FILE`, and call no agent")
	flags.StringVar(&options.results, "results", "", "gate a result `FILE` of promptfoo or Inspect AI by its own verdicts")
	flags.StringVar(&options.provider, "provider", "", "the `NAME` of the provider to gate, if the results have several")
	flags.StringVar(&options.scorer, "scorer", "", "the `NAME` of the Inspect AI scorer that decides (default: the first)")
	flags.StringVar(&options.Version, "version", "", "test this `VERSION` as a candidate, and leave the running agent alone")
	flags.StringVar(&options.address, "endpoint", "",
		"the candidate's `URL`, with any token in "+endpointSecretVariable+" (default: the agent's evaluation endpoint)")
	flags.StringVar(&options.model, "model", "", "the candidate's `MODEL` (default: that of the agent's evaluation endpoint)")
	flags.IntVar(&seed, "seed", 0, "the run's seed (default: random)")
	flags.StringVar(&options.Note, "note", "", "`TEXT` to keep with the run, such as the commit")
	flags.IntVar(&options.Parallelism, "parallelism", 0, "calls at once (default 16)")
	flags.IntVar(&options.TimeoutMS, "timeout-ms", 0, "the time that one call may take (default 30000)")
	flags.IntVar(&options.Repeats, "repeats", 0, "calls for each scenario (default 1)")
	flags.BoolVar(&options.FailFast, "fail-fast", false, "stop after the batch that holds an S1")
	flags.BoolVar(&options.RecordTraces, "record-traces", false, "keep the trace of every call, not only of those that fail")
	flags.BoolVar(&options.LoadProfiles, "load-profiles", false, "run the performance scenarios under each load profile")
	flags.Int64Var(&options.runID, "run", 0, "read the verdict of the run with this `ID`, instead of starting one")
	flags.DurationVar(&options.wait, "wait", 0, "give up after this long, and cancel a run that it started (default: no limit)")
	flags.StringVar(&options.junit, "junit", "", "write a JUnit report to `FILE`")
	flags.StringVar(&options.markdown, "markdown", "", "write a report for a pull request to `FILE`")
	flags.BoolVar(&options.json, "json", false, "print JSON")
	flags.StringVar(&options.dataDir, "data-dir", "", dataDirUsage)
	command.MarkFlagsOneRequired("agent", "run")
	live := []string{"endpoint", "model", "parallelism", "timeout-ms", "repeats", "fail-fast", "record-traces", "load-profiles"}
	for flag, others := range map[string][]string{
		"run":     slices.Concat(live, []string{"agent", "suite", "suite-file", "answers", "results", "version", "seed", "note"}),
		"answers": live,
		"results": slices.Concat(live, []string{"suite-file", "answers", "seed"}),
	} {
		for _, other := range others {
			command.MarkFlagsMutuallyExclusive(flag, other)
		}
	}
	return command
}

// settle names the suite for its file, and refuses a flag that lacks the one that it goes with.
func (o *gateOptions) settle() error {
	if o.Suite == "" && o.suiteFile != "" {
		o.Suite = suiteNameOf(o.suiteFile)
	}
	switch {
	case o.results != "" && o.Suite == "":
		return errors.New("--results needs --suite, a name under which to keep them and compare them with earlier ones")
	case o.Agent != "" && o.Suite == "":
		return errors.New("--agent needs --suite or --suite-file")
	case o.justification != "" && o.suiteFile == "":
		return errors.New("--justification goes with --suite-file")
	case o.provider+o.scorer != "" && o.results == "":
		return errors.New("--provider and --scorer go with --results")
	}
	return nil
}

func gate(ctx context.Context, options gateOptions, out, notices io.Writer) error {
	report, failure := fetchGateReport(ctx, options, notices)
	// The files are written after a failure too, so that CI cannot pick up older ones.
	err := failure
	if options.junit != "" {
		err = errors.Join(err, writeJUnit(options.junit, report, failure))
	}
	if options.markdown != "" {
		err = errors.Join(err, writeMarkdown(options.markdown, report, failure))
	}
	if err != nil {
		return err
	}
	if options.json {
		if err := printJSON(out, report.asJSON()); err != nil {
			return err
		}
	} else {
		report.print(out)
	}
	if report.ExitStatus != 0 {
		return report.ExitStatus
	}
	return nil
}

func fetchGateReport(ctx context.Context, options gateOptions, notices io.Writer) (report gateReport, err error) {
	server, err := connect(ctx, options.dataDir, notices)
	if err != nil {
		return report, err
	}
	var saved release.SavedSuite
	if options.suiteFile != "" {
		saved, err = saveSuiteFile(ctx, server, options)
		if err != nil {
			return report, err
		}
		if saved.Waiting {
			return newReviewReport(server, saved), nil
		}
	}
	run, err := finishedRun(ctx, server, options)
	if err != nil {
		return report, err
	}
	if options.suiteFile != "" && run.SuiteVersion != saved.Version {
		return report, fmt.Errorf("run %d is not of this file, since another version of the suite was approved meanwhile", run.ID)
	}
	report = newGateReport(server, run)
	report.outcomes, err = fetchOutcomes(ctx, server, run.ID, options.junit != "")
	return report, err
}

// fetchOutcomes returns a run's worst failures, or all of its outcomes.
func fetchOutcomes(ctx context.Context, server *client, id int64, all bool) (outcomes []evaluation.RunOutcome, err error) {
	query := fmt.Sprintf("result=%s&limit=%d", evaluation.Failed, shownFailures)
	if all {
		query = "limit=500"
	}
	cursor := ""
	for {
		var page listing.Page[evaluation.RunOutcome]
		err := server.call(ctx, fmt.Sprintf("GET /runs/%d/outcomes?%s&cursor=%s", id, query, cursor), nil, &page)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, page.Items...)
		if !all || page.NextCursor == nil {
			return outcomes, nil
		}
		cursor = *page.NextCursor
	}
}

// finishedRun starts a run or finds one, and waits for its end. One that it started and then gives up on is cancelled.
func finishedRun(ctx context.Context, server *client, options gateOptions) (run evaluation.Run, err error) {
	if options.wait > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, options.wait, fmt.Errorf("--wait ran out after %s", options.wait))
		defer cancel()
	}
	switch {
	case options.Agent == "":
		return awaitRun(ctx, server, options.runID)
	case options.answers != "":
		return scoreAnswersFile(ctx, server, options)
	case options.results != "":
		return gateResultsFile(ctx, server, options)
	}
	if err := server.call(ctx, "POST /runs", options.body(), &run); err != nil {
		return run, err
	}
	id := run.ID
	fmt.Fprintf(server.notices, "Started run %d, of %d calls: %s\n", id, run.Calls, server.link("runs", id))
	run, err = awaitRun(ctx, server, id)
	if err != nil && ctx.Err() != nil {
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		err = errors.Join(err, server.call(grace, fmt.Sprintf("POST /runs/%d/cancel", id), nil, &run))
	}
	return run, err
}

// awaitRun polls a run until it has finished. It gives up at once on a refusal, and after gateOutage on other errors.
func awaitRun(ctx context.Context, server *client, id int64) (evaluation.Run, error) {
	start := time.Now()
	lastAnswer := start
	lastNotice := start
	for {
		var run evaluation.Run
		err := server.call(ctx, fmt.Sprintf("GET /runs/%d", id), nil, &run)
		switch {
		case err != nil:
			status := statusOf(err)
			refused := status != 0 && status < http.StatusInternalServerError
			if refused || time.Since(lastAnswer) > gateOutage {
				return run, err
			}
		case run.IsFinished():
			return run, nil
		default:
			lastAnswer = time.Now()
			if time.Since(lastNotice) > 10*time.Second {
				lastNotice = time.Now()
				fmt.Fprintf(server.notices, "Run %d is %s: %d of %d calls.\n", id, run.Status, run.CallsDone, run.Calls)
			}
		}
		pause := longestPause
		if err == nil {
			pause = pauseBetweenPolls(run, time.Since(start))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return run, fmt.Errorf("stopped waiting for run %d: %w", id, context.Cause(ctx))
		}
	}
}

// pauseBetweenPolls is half the time that a run's remaining calls would take at its pace so far. So the gate asks most
// often when the verdict is near.
func pauseBetweenPolls(run evaluation.Run, waited time.Duration) time.Duration {
	left := waited.Seconds() / float64(run.CallsDone+1) * float64(run.Calls-run.CallsDone)
	seconds := min(max(left/2, shortestPause.Seconds()), longestPause.Seconds())
	return time.Duration(seconds * float64(time.Second))
}
