// Package syntax reads and writes the text form of rules.
package syntax

import (
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The grammar takes any word for a key and lets values be missing. What is
// wrong with them is said afterwards, in better words than a parser has.

type fileNode struct {
	Entries []*entryNode `parser:"( @@ | Separator )*"`
}

// entryNode is a rule or the default.
type entryNode struct {
	Pos     lexer.Position
	Keyword string      `parser:"@Word '='?"`
	Name    *valueNode  `parser:"@@?"`
	HasBody bool        `parser:"( @'{'"`
	Parts   []*partNode `parser:"  ( @@ | Separator )* '}' )?"`
}

// partNode is a block or an option of a rule.
type partNode struct {
	Pos      lexer.Position
	Key      string      `parser:"@Word '='?"`
	HasBlock bool        `parser:"( @'{'"`
	Pairs    []*pairNode `parser:"  ( Separator | 'and':Word | '&&':Word | @@ )* '}'"`
	Value    *valueNode  `parser:"| @@ )?"`
}

// pairNode is a condition or a setting.
type pairNode struct {
	Pos      lexer.Position
	Key      *valueNode   `parser:"@@"`
	Operator []string     `parser:"( @Operator | @'not':Word @'in':Word? | @( 'in':Word | 'not_in':Word | 'prefix':Word ) )?"`
	IsList   bool         `parser:"( @'[':Bracket"`
	List     []*valueNode `parser:"  ( @@ | Separator )* ']':Bracket"`
	Value    *valueNode   `parser:"| @@ )?"`
}

type valueNode struct {
	Pos    lexer.Position
	Word   string `parser:"@Word"`
	Quoted string `parser:"| @Quoted"`
}

const wordCharacter = `[^\s\p{Z}\p{C}{}\[\],;，；"'“”‘’=!<>#]`

var parser = sync.OnceValue(func() *participle.Parser[fileNode] {
	return participle.MustBuild[fileNode](participle.Lexer(lexer.MustSimple([]lexer.SimpleRule{
		// The lexer drops tokens whose names are in lower case.
		{Name: "space", Pattern: `[\s\p{Z}\x{FEFF}]+`},
		{Name: "Bracket", Pattern: `[{}\[\]]`},
		{Name: "Operator", Pattern: `[=!<>]=|[=<>]`},
		{Name: "Quoted", Pattern: `"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|“[^”\n]*”|‘[^’\n]*’`},
		{Name: "comment", Pattern: `(?:#|//)[^\r\n]*|/\*(?s:.*?)\*/`},
		{Name: "Stray", Pattern: `/\*|["'“”‘’!\p{C}]`},
		{Name: "Word", Pattern: `payload\.(?:` + wordCharacter + `|\[\d+\])+|` + wordCharacter + `+`},
		{Name: "Separator", Pattern: `[,;，；]`},
	})), participle.UseLookahead(0))
})
