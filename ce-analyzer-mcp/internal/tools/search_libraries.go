package tools

import (
	"context"

	"github.com/cppmcp/cpp-mcp/ce-analyzer-mcp/internal/catalog"
	"github.com/cppmcp/cpp-mcp/pkg/window"
)

var searchLibrariesTool = readOnly("search_libraries",
	`Find the library versions that the backend has, newest first: {"query":"fmt"}. Select one with its id and version_id.`)

type searchLibrariesOutput struct {
	notices
	Libraries *window.Page[libraryInfo] `json:"libraries,omitempty"`
}

type libraryInfo struct {
	ID          string  `json:"id"`
	VersionID   string  `json:"version_id"`
	Name        string  `json:"name"`
	Version     string  `json:"version"`
	VersionName *string `json:"version_name"`
	Description *string `json:"description"`
	URL         *string `json:"url"`
}

func (s *service) searchLibraries(ctx context.Context, in searchInput) (out searchLibrariesOutput, err error) {
	var check checker
	check.query(in)
	if err := check.err(); err != nil {
		return out, err
	}
	libraries, err := s.catalog.Libraries(ctx)
	if err != nil {
		return out, err
	}
	if len(libraries.Search("")) == 0 {
		out.warn(warning("no_libraries", "This backend has no libraries to select. Include an installed header directly, or send headers in files."))
	}
	out.Libraries = found(&out.notices, libraries.Search(in.Query), in, libraries.Ignored, func(l *catalog.Library) libraryInfo {
		return libraryInfo{
			ID: l.ID, VersionID: l.VersionID, Name: l.Name, Version: l.Version,
			VersionName: optional(l.VersionName), Description: optional(l.Description), URL: optional(l.URL),
		}
	})
	return out, nil
}
