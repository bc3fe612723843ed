package api

import (
	"cmp"
	"context"
	"net/http"

	"tenure/core/formats/importer"
	"tenure/core/intake"
	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
)

func (s *server) importRoutes() {
	serve(s, "GET /imports", "List imports", byPage(s.core.Imports.List))
	serve(s, "GET /imports/{id}", "Get an import", byNumber(s.core.Imports.Get))
	register(s, operation("POST /imports/file", "Import a file"), s.importFile)
	s.takesFile("POST /imports/file")
	serve(s, "POST /imports", "Start an import", s.startImport)
	register(s, operation("POST /imports/{id}/episodes", "Add episodes to an import"), s.addToImport)
	s.takesEpisodes("POST /imports/{id}/episodes")
	finish := operation("POST /imports/{id}/finish", "Finish an import")
	finish.MaxBodyBytes = MaxRequestBytes
	register(s, finish, s.finishImport)
	serve(s, "POST /imports/{id}/undo", "Undo an import", byNumber(s.core.Imports.Undo))
	serveEmpty(s, "DELETE /imports/{id}", "Discard an upload that was not confirmed", onlyNumber(s.core.Imports.Discard))
	s.uploadRoutes()
}

func (s *server) startImport(ctx context.Context, actor auth.Actor, in *struct {
	Body struct {
		FileName    string `json:"file_name"`
		Format      string `json:"format,omitempty" doc:"The kind of file, for people"`
		KeepClashes bool   `json:"keep_clashes,omitempty" doc:"Store a row whose id is that of other work, under a longer id"`
	}
}) (fleet.Import, error) {
	format := cmp.Or(in.Body.Format, string(importer.JSONLines))
	return s.core.Imports.Start(ctx, actor, in.Body.FileName, format, in.Body.KeepClashes)
}

func (s *server) addToImport(ctx context.Context, actor auth.Actor, in *struct {
	Numbered
	Upload
}) (*receiptReply, error) {
	receipt, err := s.core.Imports.Add(ctx, actor, in.ID, in.episodes())
	return replyWith(ctx, receipt, err)
}

func (s *server) finishImport(ctx context.Context, actor auth.Actor, in *struct {
	Numbered
	Body *intake.ImportEnding
}) (*reply[fleet.Import], error) {
	record, err := s.core.Imports.Finish(ctx, actor, in.ID, orZero(in.Body))
	return &reply[fleet.Import]{Body: record}, err
}

// FileReply is a file's result. It is also an RFC 9457 problem when the file broke off, or every row was refused.
type FileReply struct {
	intake.FileResult
	Title  string `json:"title,omitempty"`
	Status int    `json:"status,omitempty"`
	Detail string `json:"detail,omitempty"`
}

type fileReply struct {
	Status      int
	ContentType string `header:"Content-Type"`
	Body        FileReply
}

func (s *server) importFile(ctx context.Context, actor auth.Actor, in *struct {
	FileName string `query:"file_name"`
	DryRun   bool   `query:"dry_run" doc:"Read the file, and store nothing"`
	importer.Choices
	Upload
}) (*fileReply, error) {
	result, err := s.core.Imports.File(ctx, actor, importer.FileLabel(in.FileName), in.bytes, in.Choices, in.DryRun)
	if err != nil {
		return nil, err
	}
	out := &fileReply{Status: http.StatusOK, ContentType: "application/json", Body: FileReply{FileResult: result}}
	out.Body.Detail = result.File.Problem
	if out.Body.Detail == "" && (result.File.Good() == 0 || result.Import != nil && result.Import.AllRefused()) {
		out.Body.Detail = "every row was refused"
	}
	if out.Body.Detail != "" {
		out.Status = http.StatusUnprocessableEntity
		out.ContentType = "application/problem+json"
		out.Body.Status = out.Status
		out.Body.Title = http.StatusText(out.Status)
	}
	return out, nil
}
