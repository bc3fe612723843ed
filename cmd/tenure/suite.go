package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tenure/core/formats/document"
	"tenure/core/formats/importer"
	"tenure/core/formats/suiteimport"
	"tenure/core/rules/harness"
	"tenure/views/ui"
)

func suiteCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "suite",
		Short: "Work on the files of suites",
		Args:  cobra.NoArgs, // or a mistyped command would print the help, and succeed
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(suiteImportCommand())
	return command
}

func suiteImportCommand() *cobra.Command {
	var options suiteimport.Options
	var table importer.Choices
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Turn promptfoo's tests, or a table of inputs and expected answers, into a suite",
		Long: "Print a suite made from a promptfoo configuration or file of tests, or from a table in CSV, TSV or Excel.\n" +
			"Whatever cannot be carried over is listed, on standard error and at the top of the suite. It needs no server.",
		Example: "  tenure suite import promptfooconfig.yaml > refunds.yaml\n" +
			"  tenure suite import answers.csv --input Question --expected Answer > faq.yaml",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			options.Table, err = table.Options(time.UTC)
			if err != nil {
				return err
			}
			return importSuite(args[0], options, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Input, "input", "", "the `COLUMN` of inputs (default: input, question, prompt or the like)")
	flags.StringVar(&options.Expected, "expected", "", "the `COLUMN` of expected answers (default: expected, answer or the like)")
	flags.StringVar(&options.Match, "match", suiteimport.Matches[0],
		"how a reply is held to a table's answer: `"+strings.Join(suiteimport.Matches, "|")+"`")
	flags.StringVar(
		&options.Prompt,
		"prompt",
		"",
		"a `TEMPLATE` such as 'Translate {{text}}', in place of the file's own prompts",
	)
	flags.StringVar(&table.Encoding, "encoding", "", "the `NAME` of a table's encoding, such as windows-1252 (default: UTF-8)")
	flags.StringVar(&table.Sheet, "sheet", "", "the `NAME` of a workbook's sheet")
	command.MarkFlagsMutuallyExclusive("input", "prompt")
	return command
}

func importSuite(path string, options suiteimport.Options, out, notices io.Writer) error {
	suite, err := suiteimport.Import(localFiles{}, path, options)
	for _, omission := range suite.Omissions {
		fmt.Fprintf(notices, "Left out of %s.\n", printable(omission.String()))
	}
	for _, note := range suite.Notes {
		fmt.Fprintln(notices, printable(ui.Sentence(note)))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	text := suite.YAML()
	if _, err := harness.ParseSuite([]byte(text)); err != nil {
		return fmt.Errorf("the suite made of %s would be refused: %w", path, err)
	}
	if _, err := io.WriteString(out, text); err != nil {
		return err
	}
	checks, hasRubric := 0, false
	for _, scenario := range suite.Scenarios {
		checks += len(scenario.Assert)
		hasRubric = hasRubric ||
			slices.ContainsFunc(scenario.Assert, func(check harness.Assertion) bool { return check.Rubric != "" })
	}
	if hasRubric {
		fmt.Fprintln(notices, "Its rubrics are put to the workspace's judge, which has to be set up.")
	}
	fmt.Fprintf(notices, "Made %s with %s.\n", ui.Plural(len(suite.Scenarios), "scenario"), ui.Plural(checks, "check"))
	return nil
}

// localFiles are those of this machine.
type localFiles struct{}

func (localFiles) Glob(pattern string) ([]string, error) { return filepath.Glob(pattern) }

func (localFiles) Read(path string) ([]byte, error) {
	tooLarge := fmt.Errorf("%s is over the limit of %d MiB", path, document.MaxSourceBytes>>20)
	return readFileUpTo(path, document.MaxSourceBytes, tooLarge)
}

func readFileUpTo(path string, limit int64, tooLarge error) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(content)) > limit {
		return nil, tooLarge
	}
	return content, err
}
