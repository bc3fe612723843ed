package fleet

import (
	"fmt"
	"time"
)

// ImportStatus is where an import stands.
type ImportStatus string

// The statuses of an import.
const (
	// Staged is an uploaded file that waits for its preview to be confirmed.
	Staged   ImportStatus = "staged"
	Imported ImportStatus = "imported"
	Undone   ImportStatus = "undone"
)

// MaxUploadBytes bounds an uploaded file.
const MaxUploadBytes = 1 << 30

// MaxListedRejections bounds the refused rows that a receipt spells out. All are counted.
const MaxListedRejections = 1000

// Import is one file's worth of episodes, which can be undone as a whole.
type Import struct {
	ID          int64        `json:"id"`
	FileName    string       `json:"file_name"`
	Format      string       `json:"format"`
	Status      ImportStatus `json:"status" enum:"staged,imported,undone"`
	CreatedBy   string       `json:"created_by"`
	CreatedAt   time.Time    `json:"created_at"`
	FinishedAt  *time.Time   `json:"finished_at" doc:"Null while rows arrive, and if their sender vanished"`
	Problem     string       `json:"problem" doc:"Why the file was not read to its end; empty if it was"`
	Progress    *float64     `json:"progress" doc:"The share of an upload that has been read; null for other imports"`
	Cancelled   bool         `json:"cancelled"`
	KeepClashes bool         `json:"keep_clashes" doc:"A row whose id is that of other work is stored under a longer id"`
	Receipt
}

// Open reports whether the import takes more rows.
func (i Import) Open() bool { return i.Status == Imported && i.FinishedAt == nil }

// Running reports whether a job reads the import's file, or will.
func (i Import) Running() bool { return i.Open() && i.Progress != nil }

// ImportedAgent is an agent's part in an import.
type ImportedAgent struct {
	Name      string `json:"name"`
	Episodes  int    `json:"episodes"`
	Scored    int    `json:"scored"`
	Successes int    `json:"successes"`
}

// Receipt says what became of a batch of rows.
type Receipt struct {
	Accepted   int         `json:"accepted"`
	Duplicates int         `json:"duplicates"`
	Rejected   []Rejection `json:"rejected" doc:"The first 1,000 refused rows"`
	// RejectedCount counts all refused rows, listed or not.
	RejectedCount int `json:"rejected_count"`
	Clashes       int `json:"clashes,omitempty" doc:"The rows of an import that were refused because their id is that of other work"`
	RefusedOutcomes
}

// RefusedOutcomes counts the refused rows whose outcome could still be read.
type RefusedOutcomes struct {
	RefusedFailures  int `json:"refused_failures,omitempty" minimum:"0" maximum:"2000000000"`
	RefusedSuccesses int `json:"refused_successes,omitempty" minimum:"0" maximum:"2000000000"`
}

// CountRefused counts a refused row. success is nil if its outcome is unknown.
func (o *RefusedOutcomes) CountRefused(success *bool) {
	if success != nil && *success {
		o.RefusedSuccesses++
	} else if success != nil {
		o.RefusedFailures++
	}
}

// Remark says what some refused rows take from the success rate. It is empty if there are none.
func (o RefusedOutcomes) Remark(refused int) string {
	unknown := refused - o.RefusedFailures - o.RefusedSuccesses
	if refused == 0 {
		return ""
	}
	if unknown == refused {
		return "No outcome could be read from the refused rows, so the success rate may be too high or too low."
	}
	remark := fmt.Sprintf("Failures among the refused rows: %d of %d", o.RefusedFailures, refused)
	if unknown > 0 {
		remark += fmt.Sprintf(", with %d whose outcome could not be read", unknown)
	}
	switch refused {
	case o.RefusedFailures:
		return remark + ". Without them the success rate may look better than it is."
	case o.RefusedSuccesses:
		return remark + ". Without them the success rate may look worse than it is."
	}
	return remark + ". Without them the success rate may be too high or too low."
}

// Rejection is a refused row.
type Rejection struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// Reject records a refused row.
func (r *Receipt) Reject(line int, reason error) {
	r.Add(Receipt{Rejected: []Rejection{{Line: line, Message: CleanText(reason.Error())}}, RejectedCount: 1})
}

// RejectRow is Reject for a row whose outcome may be known.
func (r *Receipt) RejectRow(line int, reason error, success *bool) {
	r.Reject(line, reason)
	r.CountRefused(success)
}

// Add folds another receipt into this one.
func (r *Receipt) Add(other Receipt) {
	r.Accepted += other.Accepted
	r.Duplicates += other.Duplicates
	r.RejectedCount += other.RejectedCount
	r.Clashes += other.Clashes
	r.RefusedFailures += other.RefusedFailures
	r.RefusedSuccesses += other.RefusedSuccesses
	room := MaxListedRejections - len(r.Rejected)
	r.Rejected = append(r.Rejected, other.Rejected[:min(room, len(other.Rejected))]...)
	if r.Rejected == nil {
		r.Rejected = []Rejection{}
	}
}

// Rows counts all rows, whatever became of them.
func (r Receipt) Rows() int { return r.Accepted + r.Duplicates + r.RejectedCount }

// AllRefused reports whether there were rows and none of them was good.
func (r Receipt) AllRefused() bool { return r.RejectedCount > 0 && r.Accepted+r.Duplicates == 0 }
