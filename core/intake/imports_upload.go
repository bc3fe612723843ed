package intake

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"tenure/core/base"
	"tenure/core/evidence"

	"tenure/core/formats/importer"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/store"
)

const (
	// jobBytes is the size, unpacked, above which a confirmed upload is left to a job.
	jobBytes = 1 << 20
	// previewBytes bounds how much of a file its preview reads, so that the page stays quick.
	previewBytes = 32 << 20
	// uploadLifetime is how long a file waits for its preview to be confirmed.
	uploadLifetime = 24 * time.Hour
)

// Preview is what an upload would store under some choices.
type Preview struct {
	Import fleet.Import
	importer.Summary
	// Columns are those that a field can be matched to.
	Columns []importer.Column
	// Likely are the matches to offer. There are none once a row is stored already, since other matches would store it again.
	Likely []importer.LikelyMatch
	// Coverage is the share of episodes that must report a metric for the exam to count it.
	Coverage float64
	// Stored counts the good rows that are stored already, and those whose id is that of other work.
	Stored fleet.Receipt
	// Whole is false when the counts cover only the start of a large file.
	Whole bool
	// Obstacle keeps the file from being imported under these choices.
	Obstacle error
}

// Stage keeps a file for its preview, and returns the id of its import. A file of no known format is refused at its start.
func (s Imports) Stage(ctx context.Context, actor auth.Actor, name string, content io.Reader) (int64, error) {
	if err := s.ClearStale(ctx, actor); err != nil {
		return 0, err
	}
	record, err := base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (fleet.Import, error) {
		return tx.Imports().Create(fleet.Import{FileName: importer.FileLabel(name), Status: fleet.Staged, CreatedBy: actor.Name})
	})
	if err != nil {
		return 0, err
	}
	if err := s.receive(ctx, actor, record, Uploaded(content)); err != nil {
		return 0, errors.Join(err, s.Discard(context.WithoutCancel(ctx), actor, record.ID))
	}
	return record.ID, nil
}

func (s Imports) receive(ctx context.Context, actor auth.Actor, record fleet.Import, sent io.Reader) (err error) {
	chunks := s.chunksOf(ctx, actor, record.ID)
	content := bufio.NewReader(io.TeeReader(sent, chunks))
	start, err := content.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var file *importer.File
	if !importer.IsArchive(start) {
		if file, err = importer.Open(content, importer.Options{}); err != nil {
			return err
		}
	}
	if _, err := io.Copy(io.Discard, content); err != nil {
		return err
	}
	if err := chunks.flush(); err != nil {
		return err
	}
	if file == nil {
		done, err := s.awaitTurn(ctx, s.chunksOf(ctx, actor, record.ID))
		if err != nil {
			return err
		}
		defer done()
		if file, err = s.openUpload(ctx, actor, record.ID, importer.Choices{}); err != nil {
			return err
		}
	}
	record.Format = string(file.Format)
	return s.db.Write(ctx, actor.Workspace, func(tx *store.Tx) error { return tx.Imports().Update(record) })
}

// ErrUploadTooLarge refuses a file of more than fleet.MaxUploadBytes.
var ErrUploadTooLarge = fault.New(
	fault.TooLarge, "the file is over the limit of %d GiB: tenure import takes larger ones", fleet.MaxUploadBytes>>30,
)

// Uploaded bounds an upload, and puts the blame for a failed one on the request, not on the server.
func Uploaded(content io.Reader) io.Reader { return &uploadReader{Reader: content} }

type uploadReader struct {
	io.Reader
	size int
}

func (u *uploadReader) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	u.size += n
	if u.size > fleet.MaxUploadBytes {
		return n, ErrUploadTooLarge
	} else if err != nil && !errors.Is(err, io.EOF) {
		return n, fault.New(fault.Invalid, "the upload broke off; send the file again")
	}
	return n, err
}

// Discard removes an upload that has not been confirmed.
func (s Imports) Discard(ctx context.Context, actor auth.Actor, id int64) error {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	return base.Do(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) error { return tx.Imports().DeleteStaged(id) })
}

// ClearStale removes the uploads that have waited for over a day.
func (s Imports) ClearStale(ctx context.Context, actor auth.Actor) error {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	return base.Do(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) error {
		return tx.Imports().DeleteStale(tx.Now.Add(-uploadLifetime))
	})
}

// Preview reads an upload and stores nothing. For an import that is no longer staged, it holds only the import.
func (s Imports) Preview(ctx context.Context, actor auth.Actor, id int64, choices importer.Choices) (Preview, error) {
	preview, err := base.ReadIf(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (preview Preview, err error) {
		if preview.Import, err = tx.Imports().Get(id); err != nil {
			return preview, err
		}
		preview.Coverage, err = metricCoverage(tx)
		return preview, err
	})
	if err != nil || preview.Import.Status != fleet.Staged {
		return preview, err
	}
	done, err := s.awaitTurn(ctx, s.chunksOf(ctx, actor, id))
	if err != nil {
		return preview, err
	}
	defer done()
	file, err := s.openUpload(ctx, actor, id, choices)
	if importer.IsFileFault(err) { // the columns are still needed, to mend the choices
		preview.Obstacle = err
		if file, err = s.openUpload(ctx, actor, id, importer.Choices{Sheet: choices.Sheet}); importer.IsFileFault(err) {
			file, err = s.openUpload(ctx, actor, id, importer.Choices{})
		}
	}
	if err != nil {
		return preview, err
	}
	preview.Columns = file.Columns()
	preview.Obstacle = cmp.Or(preview.Obstacle, file.Problem())
	record := preview.Import
	record.Format = string(file.Format)
	record.KeepClashes = choices.KeepClashes
	spelled, err := base.InTransaction(ctx, s.db.Read, actor.Workspace, func(tx *store.Tx) (*spellings, error) {
		return spellingsFor(tx, record)
	})
	if err != nil {
		return preview, err
	}
	if preview.Obstacle == nil {
		preview.Stored, preview.Whole, err = s.compare(ctx, actor, record, file, spelled)
	}
	preview.Summary = file.Summary(preview.Coverage)
	spelled.respell(&preview.Summary)
	if preview.Stored.Duplicates == 0 && preview.Format.IsPlain() {
		preview.Likely = file.LikelyMatches()
	}
	return preview, err
}

// compare reads the start of a file, and counts what storing it would find. It reports whether it reached the end.
func (s Imports) compare(
	ctx context.Context, actor auth.Actor, record fleet.Import, file *importer.File, spelled *spellings,
) (found fleet.Receipt, whole bool, err error) {
	sorter := newSorter(record)
	var reports []fleet.Report
	var lines []int
	flush := func() error {
		sorted, err := base.InTransaction(ctx, s.db.Read, actor.Workspace, func(tx *store.Tx) (sortedRows, error) {
			return sorter.sort(tx, reports, lines)
		})
		found.Add(sorted.Receipt)
		reports, lines = nil, nil
		return err
	}
	left := previewBytes
	for row, err := range file.Rows() {
		if importer.IsFileFault(err) { // the summary has it
			break
		}
		if err != nil {
			return found, false, err
		}
		if row.Err == nil {
			row.Report.Agent = spelled.of(row.Report.Agent)
			row.Report.Narrative = fleet.Narrative{} // it is not compared
			reports = append(reports, row.Report)
			lines = append(lines, row.Line)
		}
		left -= max(row.Bytes, 1)
		if left < 0 {
			break
		}
		if len(reports) == evidence.BatchRows {
			if err := flush(); err != nil {
				return found, false, err
			}
		}
	}
	err = flush()
	return found, left >= 0, err
}

// Confirm imports an upload, or leaves a large one to a job. Of several confirmations the first stores it, and the others get a Conflict.
func (s Imports) Confirm(ctx context.Context, actor auth.Actor, id int64, choices importer.Choices) error {
	record, err := base.ReadIf(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (fleet.Import, error) {
		return tx.Imports().Get(id)
	})
	if err != nil {
		return err
	}
	if record.Status != fleet.Staged {
		return errConfirmed
	}
	content, err := s.uploaded(context.WithoutCancel(ctx), actor, id)
	if err != nil {
		return err
	}
	done, err := s.awaitTurn(ctx, content)
	if err != nil {
		return err
	}
	defer done()
	file, err := s.open(actor, content, choices, 0)
	if err != nil {
		return err
	}
	if err := file.Problem(); err != nil {
		return err
	}
	choices.Zone = cmp.Or(choices.Zone, actor.Workspace.TimeZone) // every worker must read it alike
	large := file.Size() > jobBytes
	err = s.db.Write(ctx, actor.Workspace, func(tx *store.Tx) error {
		if err := claimUpload(tx, actor, id, file.Format, choices); err != nil || !large {
			return err
		}
		return tx.Enqueue(importJob{Workspace: actor.Workspace.ID, Import: id}, nil)
	})
	if err != nil || large {
		return err
	}

	// The request is a small file's first worker. If it dies, its lease lapses and a job goes on from there.
	err = base.WithLease(context.WithoutCancel(ctx), s.db, nil, func(ctx context.Context) error {
		return s.takeTurn(ctx, actor, id)
	})
	if errors.Is(err, base.ErrLeaseLost) { // a job has it
		return nil
	}
	return err
}

var errConfirmed = fault.New(fault.Conflict, "this file was already confirmed, and is stored only once")

// claimUpload opens a staged import. A worker will read the file with the choices.
func claimUpload(tx *store.Tx, actor auth.Actor, id int64, format importer.Format, choices importer.Choices) error {
	record, err := tx.Imports().Lock(id)
	if err != nil {
		return err
	}
	if record.Status != fleet.Staged {
		return errConfirmed
	}
	record.Status = fleet.Imported
	record.Format = string(format)
	record.CreatedBy = actor.Name
	record.KeepClashes = choices.KeepClashes
	record.Progress = new(0.0)
	if err := tx.Imports().AddJob(id, choices); err != nil {
		return err
	}
	if err := tx.Imports().Update(record); err != nil {
		return err
	}
	return auditStart(tx, actor, record)
}
