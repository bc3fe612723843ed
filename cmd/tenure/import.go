package main

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"tenure/core/formats/importer"
	"tenure/core/rules/policy"
)

type importOptions struct {
	importer.Choices
	dataDir      string
	dryRun, json bool
}

func importCommand() *cobra.Command {
	var options importOptions
	command := &cobra.Command{
		Use:   "import FILE...",
		Short: "Import episodes from tables, JSON, or other tools' results",
		Long: "Import episodes from CSV, TSV, Excel (.xlsx), JSON, JSON Lines or OTLP JSON, " +
			"or from the results of Inspect AI, promptfoo,\n" +
			"tau-bench, tau2-bench, Terminal-Bench, Harbor or DeepEval, or the exports of Langfuse or Phoenix.\n" +
			"The format is found from the content.\n\n" +
			"A bad row is refused and the others are kept; the exit status is then 1. Importing a file twice adds nothing.\n" +
			"It calls TENURE_URL with TENURE_TOKEN, or else the server that runs from the data folder.",
		Example: "  tenure import results.csv --map agent=llm --map success=correct --set task_type=billing",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			return importFiles(command.Context(), options, paths, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Agent, "agent", "", "the `NAME` of every row's agent")
	flags.StringArrayVar(&options.Map, "map", nil, "read a field from a column, as `FIELD=COLUMN`")
	flags.StringArrayVar(&options.Set, "set", nil, "give a field one value in every row, as `FIELD=VALUE`")
	flags.StringArrayVar(&options.Unit, "unit", nil, "the unit of a field's column, as `FIELD=UNIT`, such as latency_ms=s")
	flags.StringArrayVar(&options.Success, "success", nil, "an outcome's `VALUE` that means success; any not given is a failure")
	flags.StringArrayVar(&options.Unscored, "unscored", nil, "an outcome's `VALUE` that is not scored, such as pending")
	flags.BoolVar(&options.KeepClashes, "keep-clashes", false, "store a row whose id is that of other work, under a longer id")
	flags.StringVar(&options.Zone, "zone", "", "the `ZONE` of times that name none (default: the workspace's)")
	flags.StringVar(&options.DateOrder, "date-order", "", "`dmy|mdy`, to settle 03/04/2026")
	flags.StringVar(&options.Decimal, "decimal", "", "`point|comma`, to settle 1,234")
	flags.StringVar(&options.Encoding, "encoding", "",
		"the `NAME` of a text file's encoding, such as windows-1252 (default: UTF-8)")
	flags.StringVar(&options.Sheet, "sheet", "", "the `NAME` of a workbook's sheet (default: the only one with episodes)")
	flags.StringVar(&options.Scorer, "scorer", "",
		"the `NAME` of the Inspect AI scorer or Harbor reward that decides success (default: the first)")
	flags.BoolVar(&options.dryRun, "dry-run", false, "read the files and store nothing; needs no server")
	flags.BoolVar(&options.json, "json", false, "print JSON")
	flags.StringVar(&options.dataDir, "data-dir", "", dataDirUsage)
	return command
}

// importRun is what the files of one command share.
type importRun struct {
	// server is nil in a dry run without one.
	server      *client
	options     importer.Options
	coverage    float64
	dryRun      bool
	keepClashes bool
}

func importFiles(ctx context.Context, options importOptions, paths []string, out, notices io.Writer) error {
	run, err := prepareImport(ctx, options, notices)
	if err != nil {
		return err
	}
	report := importReport{DryRun: run.dryRun, Zone: run.options.Zone.String()}
	if run.server != nil {
		report.Workspace = &run.server.workspace
	}
	if !options.json {
		report.printHead(out)
	}
	for _, path := range paths {
		file := run.importPath(ctx, path)
		report.Files = append(report.Files, file)
		if !options.json {
			file.print(out, run.dryRun)
		}
		file.printError(notices)
	}
	if options.json {
		if err := printJSON(out, report); err != nil {
			return err
		}
	}
	if report.failed() {
		return exitStatus(1)
	}
	return nil
}

func prepareImport(ctx context.Context, options importOptions, notices io.Writer) (run importRun, err error) {
	current := policy.Policy{Settings: policy.Default()}
	zone := time.UTC
	run.server, err = connect(ctx, options.dataDir, notices)
	switch {
	case options.dryRun && errors.Is(err, errNoServer):
		// A dry run goes on without a server, under the default policy and in UTC.
	case err != nil:
		return run, err
	default:
		if err := run.server.call(ctx, "GET /policy", nil, &current); err != nil {
			return run, err
		}
		zone = run.server.workspace.Zone()
	}
	run.dryRun = options.dryRun
	run.keepClashes = options.KeepClashes
	run.coverage = current.MinMetricCoverage
	run.options, err = options.Options(zone)
	return run, err
}

func (run importRun) importPath(ctx context.Context, path string) fileReport {
	report := fileReport{Path: path}
	if err := run.read(ctx, &report); err != nil {
		report.Error = err.Error()
	}
	return report
}

func (run importRun) read(ctx context.Context, report *fileReport) error {
	source, err := os.Open(report.Path)
	if err != nil {
		return err
	}
	defer source.Close()
	content, size := contentOf(ctx, source)
	file, err := importer.Open(content, run.options)
	if err != nil {
		return err
	}
	if err := file.Problem(); err != nil {
		return err
	}
	if run.dryRun {
		_, err = file.Skim(math.MaxInt)
	} else {
		bar := progressOf(source.Name(), size)
		report.Import, err = run.sendFile(ctx, report.Path, file, bar)
		_ = bar.Finish() // a bar that cannot be drawn is no reason to fail
	}
	// What was read and stored is reported even if the file broke off, so the error waits until that is noted.
	report.File = new(file.Summary(run.coverage))
	if report.Import != nil {
		report.URL = run.server.link("imports", report.Import.ID)
	}
	if err != nil {
		return err
	}
	return file.Problem()
}

var errInterrupted = errors.New("the command was interrupted")

// interruptible ends a file at Ctrl-C, which the program catches.
type interruptible struct {
	ctx  context.Context
	file *os.File
}

func (r interruptible) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, errInterrupted
	}
	return r.file.Read(p)
}

func (r interruptible) ReadAt(p []byte, offset int64) (int, error) {
	if r.ctx.Err() != nil {
		return 0, errInterrupted
	}
	return r.file.ReadAt(p, offset)
}

// contentOf returns a file as an importer.Source with its size, or a pipe as a plain reader with -1.
func contentOf(ctx context.Context, file *os.File) (content io.Reader, size int64) {
	reader := interruptible{ctx, file}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return reader, -1
	}
	return io.NewSectionReader(reader, 0, info.Size()), info.Size()
}

// progressOf returns a bar over a file's bytes, or a spinner for a pipe. It shows only on a terminal.
func progressOf(path string, size int64) *progressbar.ProgressBar {
	return progressbar.NewOptions64(size,
		progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription("Importing "+fileLabel(path)), progressbar.OptionShowBytes(size > 0),
		progressbar.OptionSetWidth(24), progressbar.OptionSetRenderBlankState(true), progressbar.OptionClearOnFinish())
}
