package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"tenure/core/formats/importer"
	"tenure/core/release"
	"tenure/core/rules/evaluation"
	"tenure/handlers/api"
	"tenure/views/ui"
)

// suiteNameOf names a suite for its file: evals/refunds.yaml is refunds.
func suiteNameOf(path string) string {
	name := filepath.Base(path)
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// saveSuiteFile offers the file to the server, which takes a new suite at once and has a change reviewed.
func saveSuiteFile(ctx context.Context, server *client, options gateOptions) (release.SavedSuite, error) {
	var saved release.SavedSuite
	source, err := localFiles{}.Read(options.suiteFile)
	if err != nil {
		return saved, err
	}
	save := func(justification string) error {
		route := "PUT /suites/" + url.PathEscape(options.Suite) + "?justification=" + url.QueryEscape(justification)
		return server.send(ctx, route, api.MIMEYAML, source, &saved)
	}
	err = save(options.justification)
	// Only the server knows whether the file is a change, and a reason that is sent would override the file's own.
	if refused, ok := errors.AsType[*refusal](err); ok && strings.HasPrefix(refused.detail, "justification: is required") {
		err = save(strings.TrimSpace(fmt.Sprintf("%s changed in the repository. %s", filepath.Base(options.suiteFile),
			cmp.Or(options.Note, options.Version))))
	}
	if err != nil {
		return saved, fmt.Errorf("%s: %w", options.suiteFile, err)
	}
	if saved.Changed && !saved.Waiting {
		fmt.Fprintf(server.notices, "Saved %s as the new suite %q, with %s.\n",
			printable(filepath.Base(options.suiteFile)), saved.Name, ui.Plural(saved.ScenarioCount, "scenario"))
	}
	return saved, nil
}

// scoreAnswersFile sends the file as it is, so that a refusal counts its lines.
func scoreAnswersFile(ctx context.Context, server *client, options gateOptions) (evaluation.Run, error) {
	var run evaluation.Run
	recording, err := localFiles{}.Read(options.answers)
	if err != nil {
		return run, err
	}
	query := url.Values{"suite": {options.Suite}, "agent": {options.Agent}, "version": {options.Version}, "note": {options.Note}}
	if options.Seed != nil {
		query.Set("seed", strconv.Itoa(*options.Seed))
	}
	if err := server.send(ctx, "POST /runs/answers?"+query.Encode(), "application/octet-stream", recording, &run); err != nil {
		return run, fmt.Errorf("%s: %w", options.answers, err)
	}
	return run, nil
}

// gateResultsFile sends only the verdicts, since a log can be far larger than a request.
func gateResultsFile(ctx context.Context, server *client, options gateOptions) (evaluation.Run, error) {
	file, err := os.Open(options.results)
	if err != nil {
		return evaluation.Run{}, err
	}
	defer file.Close()
	content, _ := contentOf(ctx, file)
	results, notes, err := importer.ReadVerdicts(content, importer.Options{Scorer: options.scorer}, options.provider)
	if err != nil {
		return evaluation.Run{}, fmt.Errorf("%s: %w", options.results, err)
	}
	request := release.ResultsRequest{
		Suite: options.Suite, Agent: options.Agent, Version: options.Version, Note: options.Note, Results: results,
	}
	var gated release.GatedResults
	if err := server.call(ctx, "POST /runs/results", request, &gated); err != nil {
		return evaluation.Run{}, err
	}
	for _, note := range notes {
		fmt.Fprintln(server.notices, printable(ui.Sentence(note)))
	}
	if gated.CasesChanged != "" {
		fmt.Fprintf(server.notices, "The cases differ from the last ones: %s\n", gated.CasesChanged)
	}
	return gated.Run, nil
}
