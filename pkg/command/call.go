package command

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v3"

	"github.com/cppmcp/cpp-mcp/pkg/mcptool"
)

const maxArgumentBytes = 16 << 20

func (p Program) callCommand() *cli.Command {
	return &cli.Command{
		Name: "call", ArgsUsage: "TOOL [JSON]", Usage: "run one tool and print its answer",
		Description: "JSON is the tool's arguments as an object; - reads it from stdin.\n" +
			"Progress goes to stderr. The exit code is 1 if the tool fails.",
		Action: func(ctx context.Context, cmd *cli.Command) error {
			arguments, err := toolArguments(cmd)
			if err != nil {
				return err
			}
			return p.withServer(ctx, cmd, func(server *mcptool.Server) error {
				ctx, stop := ShowProgress(ctx)
				answer := server.Call(ctx, cmd.Args().First(), arguments)
				stop()
				if !json.Valid([]byte(answer.Text)) {
					return errors.New(answer.Text)
				}
				if _, err := fmt.Fprintln(cmd.Root().Writer, answer.Text); err != nil || !answer.IsError {
					return err
				}
				return ErrReported
			})
		},
	}
}

func toolArguments(cmd *cli.Command) ([]byte, error) {
	arguments := []byte(cmd.Args().Get(1))
	switch {
	case cmd.Args().Len() < 2:
		return []byte("{}"), nil
	case string(arguments) == "-":
		var err error
		if arguments, err = io.ReadAll(io.LimitReader(cmd.Root().Reader, maxArgumentBytes+1)); err != nil {
			return nil, fmt.Errorf("read the arguments: %w", err)
		}
		if len(arguments) > maxArgumentBytes {
			return nil, Usagef(cmd, "the arguments are over %d MiB", maxArgumentBytes>>20)
		}
		arguments = bytes.TrimPrefix(arguments, []byte("\uFEFF"))
	}
	var object map[string]json.RawMessage
	err := json.Unmarshal(arguments, &object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, Usagef(cmd, `the arguments are not JSON (at byte %d); write them like '{"name": "value"}'`, syntax.Offset)
	}
	if object == nil {
		return nil, Usagef(cmd, `the arguments must be a JSON object, like '{"name": "value"}'`)
	}
	return arguments, nil
}
