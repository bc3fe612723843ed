package handlers

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"tenure/core/formats/document"
	"tenure/core/rules/fault"
	"tenure/handlers/api"
)

const (
	// maxSourceFormBytes leaves room for the form around a file that is just at the limit.
	maxSourceFormBytes = document.MaxSourceBytes + 64<<10
	// maxEditableBytes bounds a file that is put into a text area.
	maxEditableBytes = 512 << 10
)

// fileOrText reads what a form sent as "file", or else in the named text field.
// A small file is copied into that field, so that a refused form shows its text to be corrected.
func (r *request) fileOrText(field string) ([]byte, error) {
	if err := r.parseSourceForm(); err != nil {
		return nil, err
	}
	file, _, err := r.Request().FormFile("file")
	if errors.Is(err, http.ErrMissingFile) || errors.Is(err, http.ErrNotMultipart) {
		if text := r.FormValue(field); strings.TrimSpace(text) != "" {
			return []byte(text), nil
		}
		return nil, fault.InField("file", "is required, unless its text is pasted")
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	if len(content) == 0 {
		return nil, fault.InField("file", "is empty")
	}
	if text := editable(content); text != "" {
		r.Request().Form.Set(field, text)
	}
	return content, nil
}

func (r *request) parseSourceForm() error {
	request := r.Request()
	if request.ContentLength > maxSourceFormBytes {
		return &http.MaxBytesError{Limit: maxSourceFormBytes}
	}
	request.Body = http.MaxBytesReader(r.Response(), request.Body, maxSourceFormBytes)
	if err := request.ParseForm(); err != nil {
		return formError(err)
	}
	if !isUpload(request) {
		return nil
	}
	if err := request.ParseMultipartForm(maxSourceFormBytes); err != nil {
		return formError(err)
	}
	return nil
}

// editable returns a file as text, or nothing if a text area could not hold it.
func editable(content []byte) string {
	if len(content) > maxEditableBytes || !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
		return ""
	}
	return string(content)
}

// download sends a file for the browser to save.
func (r *request) download(name, contentType string, content []byte) error {
	r.Response().Header().Set("Content-Disposition", api.Attachment(name))
	return r.Blob(http.StatusOK, contentType, content)
}
