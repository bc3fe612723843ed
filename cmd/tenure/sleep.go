package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"tenure/core/formats/snapshot"
	"tenure/core/rules/stats"
	"tenure/core/sleep"
)

// sleepOptions are what sleep and wake share.
type sleepOptions struct {
	dataDir string
	json    bool
}

func (o *sleepOptions) addFlags(command *cobra.Command) {
	command.Flags().BoolVar(&o.json, "json", false, "print JSON")
	command.Flags().StringVar(&o.dataDir, "data-dir", "", dataDirUsage)
}

// report prints a result for people, or as JSON. Warnings go to standard error either way.
func (o *sleepOptions) report(command *cobra.Command, c *client, result any, text string, warnings []string) error {
	for _, warning := range warnings {
		command.PrintErrln("Warning:", warning)
	}
	if o.json {
		reply := map[string]any{"workspace": c.workspace.Slug, "result": result, "url": c.link("sleep")}
		return printJSON(command.OutOrStdout(), reply)
	}
	_, err := fmt.Fprintf(command.OutOrStdout(), "The workspace %s %s\n%s\n", c.workspace.Slug, text, c.link("sleep"))
	return err
}

func sleepCommand() *cobra.Command {
	var options sleepOptions
	var out string
	command := &cobra.Command{
		Use:   "sleep",
		Short: "Pause the workspace's director and schedules, and take a snapshot",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return putToSleep(command, options, out) },
	}
	command.Flags().StringVar(&out, "out", "", "also write the snapshot to `FILE`")
	options.addFlags(command)
	return command
}

func putToSleep(command *cobra.Command, options sleepOptions, out string) error {
	c, err := connect(command.Context(), options.dataDir, command.ErrOrStderr())
	if err != nil {
		return err
	}
	var slept sleep.Slept
	if err := c.call(command.Context(), "POST /sleep", nil, &slept); err != nil {
		return err
	}
	text := "is asleep."
	if taken := slept.Snapshot; taken != nil {
		text += fmt.Sprintf(
			" Snapshot %d holds %s and %s.",
			taken.ID,
			stats.Plural(taken.AgentCount, "agent"),
			stats.Plural(taken.EpisodeCount, "episode"),
		)
	}
	if err := options.report(command, c, slept, text, slept.Warnings); err != nil {
		return err
	}
	if out == "" {
		return nil
	}
	if slept.Snapshot == nil {
		return errors.New("there is no snapshot to write")
	}
	var file json.RawMessage
	if err := c.call(command.Context(), fmt.Sprintf("GET /snapshots/%d/file", slept.Snapshot.ID), nil, &file); err != nil {
		return err
	}
	if err := atomic.WriteFile(out, bytes.NewReader(file)); err != nil {
		return fmt.Errorf("the snapshot is in the database, but could not be written to %s: %w", out, err)
	}
	command.PrintErrln("Written to", out)
	return nil
}

func wakeCommand() *cobra.Command {
	var options sleepOptions
	command := &cobra.Command{
		Use:   "wake [FILE]",
		Short: "Add what is missing from the latest snapshot, or from a file, and resume",
		Long: "Add what is missing from the latest snapshot, or from a file, and resume the director and the schedules.\n\n" +
			"A file that is cut off or corrupt changes nothing, and the exit status is 1.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return wake(command, options, args) },
	}
	options.addFlags(command)
	return command
}

func wake(command *cobra.Command, options sleepOptions, paths []string) (err error) {
	route := "POST /wake"
	var file []byte
	if len(paths) > 0 {
		route = "POST /wake/file"
		file, err = readFileUpTo(paths[0], snapshot.MaxBytes, snapshot.ErrTooLarge)
		if err != nil {
			return err
		}
	}
	c, err := connect(command.Context(), options.dataDir, command.ErrOrStderr())
	if err != nil {
		return err
	}
	var woken sleep.Woken
	err = c.send(command.Context(), route, "application/json", file, &woken)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.status < 500 && len(paths) > 0 {
		command.PrintErrf(
			"Warning: %s was passed over, and nothing changed in the workspace %s: %s.\n",
			paths[0],
			c.workspace.Slug,
			refused.detail,
		)
		return exitStatus(1)
	}
	if err != nil {
		return err
	}
	return options.report(command, c, woken, "is awake. "+woken.Outcome(), woken.Warnings)
}
