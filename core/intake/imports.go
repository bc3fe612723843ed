package intake

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"

	"tenure/core/base"
	"tenure/core/evidence"

	"github.com/riverqueue/river"

	"tenure/core/formats/importer"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
	"tenure/core/rules/stats"
	"tenure/store"
)

// maxProblemLength bounds a sender's account of a refused row or a broken file, in characters.
const maxProblemLength = 1000

// Imports brings in files of episodes, and undoes that. An import starts, takes batches, and finishes.
type Imports struct {
	db *store.DB
	// archives has an element for each archive that a request holds open.
	archives chan struct{}
}

// NewImports returns the service over a database.
func NewImports(db *store.DB) Imports {
	return Imports{db: db, archives: make(chan struct{}, archivesAtOnce)}
}

// ImportResult is an import, with the agents that it holds episodes of.
type ImportResult struct {
	fleet.Import
	Agents []fleet.ImportedAgent `json:"agents"`
	Shared int                   `json:"shared" doc:"Its episodes that a later import also holds, and which an undo would keep"`
}

// ImportEnding is what only the reader of a file knows about it.
type ImportEnding struct {
	Rejected      []fleet.Rejection `json:"rejected,omitempty" maxItems:"1000" doc:"The refused rows with their lines in the file. They replace those of the batches"`
	RejectedCount int               `json:"rejected_count,omitempty" minimum:"0" maximum:"2000000000" doc:"All refused rows, listed or not"`
	Problem       string            `json:"problem,omitempty" doc:"Why the file was not read to its end"`
	// RefusedOutcomes are those of the rows that the reader refused itself, and add to those of the batches.
	fleet.RefusedOutcomes
}

// List returns a page of imports, newest first.
func (s Imports) List(ctx context.Context, actor auth.Actor, page listing.Request) (listing.Page[fleet.Import], error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (listing.Page[fleet.Import], error) { return tx.Imports().List(page) })
}

// Get returns one import.
func (s Imports) Get(ctx context.Context, actor auth.Actor, id int64) (ImportResult, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (result ImportResult, err error) {
		if result.Import, err = tx.Imports().Get(id); err != nil {
			return result, err
		}
		if result.Shared, err = tx.Imports().CountHeldElsewhere(id); err != nil {
			return result, err
		}
		result.Agents, err = tx.Imports().Agents(id)
		return result, err
	})
}

// Start opens an import for a file that the caller reads.
func (s Imports) Start(ctx context.Context, actor auth.Actor, fileName, format string, keepClashes bool) (fleet.Import, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (record fleet.Import, err error) {
		if err := fleet.CheckName("file_name", fileName); err != nil {
			return record, err
		}
		if err := fleet.CheckName("format", format); err != nil {
			return record, err
		}
		record, err = tx.Imports().Create(
			fleet.Import{
				FileName:    fileName,
				Format:      format,
				Status:      fleet.Imported,
				CreatedBy:   actor.Name,
				KeepClashes: keepClashes,
			},
		)
		if err != nil {
			return record, err
		}
		return record, auditStart(tx, actor, record)
	})
}

func auditStart(tx *store.Tx, actor auth.Actor, record fleet.Import) error {
	return base.Audit(tx, actor, "import.started", fmt.Sprintf("Started import %d, of %s", record.ID, record.FileName))
}

// Add stores rows under an open import, as Episodes.Report does. Its counts commit with each batch.
func (s Imports) Add(
	ctx context.Context, actor auth.Actor, id int64, rows iter.Seq2[importer.Row, error],
) (fleet.Receipt, error) {
	return evidence.Ingest(ctx, s.db, actor, rows, func(batch evidence.Batch) (fleet.Receipt, error) {
		return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (receipt fleet.Receipt, err error) {
			record, err := tx.Imports().Lock(id)
			if err != nil {
				return receipt, err
			}
			if record.Running() {
				return receipt, errHasJob
			}
			return addBatch(tx, actor, batch, record)
		})
	})
}

var errHasJob = fault.New(fault.Conflict, "this import is an upload, which the server reads and finishes itself")

// addBatch stores a batch under a locked import, with its counts.
func addBatch(tx *store.Tx, actor auth.Actor, b evidence.Batch, record fleet.Import) (receipt fleet.Receipt, err error) {
	if !record.Open() {
		return receipt, errClosed(record)
	}
	spelled, err := spellingsFor(tx, record)
	if err != nil {
		return receipt, err
	}
	b.Reports = spelled.respelled(b.Reports)
	var names []string
	for _, report := range b.Reports {
		names = append(names, report.Agent)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if err := evidence.RegisterUnknown(tx, actor, names, &record.ID); err != nil {
		return receipt, err
	}
	if _, err := tx.Agents().LockNamed(names); err != nil { // so that what is found stored stays so
		return receipt, err
	}
	sorted, err := newSorter(record).sort(tx, b.Reports, b.Lines)
	if err != nil {
		return receipt, err
	}
	if err := excuse(tx, sorted.retried, true); err != nil {
		return receipt, err
	}
	b.Reports = sorted.fresh
	if receipt, err = b.Store(tx, actor, &record.ID); err != nil {
		return receipt, err
	}
	if err := tx.Imports().AddKeys(sorted.keys); err != nil {
		return receipt, err
	}
	if err := tx.Imports().AddRepeats(record.ID, sorted.repeats); err != nil {
		return receipt, err
	}
	receipt.Add(sorted.Receipt)
	record.Add(receipt)
	return receipt, tx.Imports().Update(record)
}

func errClosed(record fleet.Import) error {
	if record.Cancelled && record.Status == fleet.Imported {
		return fault.New(fault.Conflict, "import %d was cancelled", record.ID)
	}
	state := map[fleet.ImportStatus]string{
		fleet.Staged:   "waits for its preview to be confirmed",
		fleet.Imported: "has finished",
		fleet.Undone:   "was undone",
	}
	return fault.New(fault.Conflict, "import %d %s", record.ID, state[record.Status])
}

// Finish closes an import. Finishing it again changes nothing.
func (s Imports) Finish(ctx context.Context, actor auth.Actor, id int64, ending ImportEnding) (fleet.Import, error) {
	return s.end(ctx, actor, id, func(_ *store.Tx, record *fleet.Import) error {
		if record.Running() {
			return errHasJob
		}
		ending.apply(record)
		return nil
	})
}

// Cancel closes an import where it stands, and keeps its rows. One that has finished stays as it is.
func (s Imports) Cancel(ctx context.Context, actor auth.Actor, id int64) (fleet.Import, error) {
	return s.end(ctx, actor, id, func(_ *store.Tx, record *fleet.Import) error {
		record.Cancelled = true
		record.Problem = "it was cancelled by " + actor.Name
		return nil
	})
}

// end closes an import that is open, once settle has said how it ended.
func (s Imports) end(
	ctx context.Context, actor auth.Actor, id int64, settle func(*store.Tx, *fleet.Import) error,
) (fleet.Import, error) {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout) // its file can be large
	defer cancel()
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (fleet.Import, error) {
		record, err := tx.Imports().Lock(id)
		switch {
		case err != nil:
			return record, err
		case record.Status != fleet.Imported:
			return record, errClosed(record)
		case !record.Open():
			return record, nil
		}
		if err := settle(tx, &record); err != nil {
			return record, err
		}
		record.FinishedAt = &tx.Now
		if err := tx.Imports().Update(record); err != nil {
			return record, err
		}
		if err := tx.Imports().DeleteFile(id); err != nil {
			return record, err
		}
		summary := fmt.Sprintf("Finished import %d, of %s: %s accepted, %s duplicates, %s refused",
			id, record.FileName, stats.Whole(record.Accepted), stats.Whole(record.Duplicates), stats.Whole(record.RejectedCount))
		if record.Problem != "" {
			summary += "; it broke off: " + record.Problem
		}
		return record, base.Audit(tx, actor, "import.finished", summary)
	})
}

func (e ImportEnding) apply(record *fleet.Import) {
	storable := func(text string) string { return fleet.Clip(text, maxProblemLength) }
	record.Problem = storable(e.Problem)
	record.Add(fleet.Receipt{RefusedOutcomes: e.RefusedOutcomes})
	if count := max(e.RejectedCount, len(e.Rejected)); count > 0 {
		record.Rejected = []fleet.Rejection{}
		record.RejectedCount = count
		for _, row := range e.Rejected[:min(len(e.Rejected), fleet.MaxListedRejections)] {
			record.Rejected = append(record.Rejected, fleet.Rejection{Line: row.Line, Message: storable(row.Message)})
		}
	}
}

// FileResult is what became of a whole file.
type FileResult struct {
	// Import is nil after a dry run.
	Import *fleet.Import    `json:"import" doc:"Null after a dry run"`
	File   importer.Summary `json:"file"`
}

// File imports all of a file at once or, in a dry run, only reads it.
func (s Imports) File(
	ctx context.Context, actor auth.Actor, name string, whole []byte, choices importer.Choices, dryRun bool,
) (FileResult, error) {
	coverage, err := base.ReadIf(ctx, s.db, actor, auth.Operate, metricCoverage)
	if err != nil {
		return FileResult{}, err
	}
	content := bytes.NewReader(whole)
	done, err := s.awaitTurn(ctx, content)
	if err != nil {
		return FileResult{}, err
	}
	defer done()
	file, err := s.open(actor, content, choices, fleet.MaxRequestBytes)
	if err != nil {
		return FileResult{}, err
	}
	if err := file.Problem(); err != nil {
		return FileResult{}, err
	}
	if dryRun {
		_, err := file.Skim(fleet.MaxUploadBytes)
		return FileResult{File: file.Summary(coverage)}, err
	}
	record, err := s.Start(ctx, actor, name, string(file.Format), choices.KeepClashes)
	if err != nil {
		return FileResult{}, err
	}
	record, err = s.run(ctx, actor, record.ID, file)
	return FileResult{Import: &record, File: file.Summary(coverage)}, err
}

func metricCoverage(tx *store.Tx) (float64, error) {
	current, err := tx.Policies().Current()
	return current.MinMetricCoverage, err
}

// run stores a file's rows and finishes its import, even if the caller hangs up. A file that breaks off is a result.
func (s Imports) run(ctx context.Context, actor auth.Actor, id int64, file *importer.File) (fleet.Import, error) {
	ctx = context.WithoutCancel(ctx)
	var ending ImportEnding
	_, failure := s.Add(ctx, actor, id, file.Rows())
	switch {
	case importer.IsFileFault(failure):
		ending.Problem = failure.Error()
		failure = nil
	case fault.Is(failure, fault.Conflict): // it was cancelled or undone
		failure = nil
	case failure != nil:
		ending.Problem = "the server could not store the rest"
	}
	record, err := s.Finish(ctx, actor, id, ending)
	if err != nil {
		return record, err
	}
	return record, failure
}

// uploadClearing is the job that runs ClearStale.
type uploadClearing struct{}

func (uploadClearing) Kind() string { return "upload_clearing" }

func (s Imports) clearEverywhere(ctx context.Context, _ *river.Job[uploadClearing]) error {
	return base.EachWorkspace(ctx, s.db, "Imports", func(actor auth.Actor) error { return s.ClearStale(ctx, actor) })
}
