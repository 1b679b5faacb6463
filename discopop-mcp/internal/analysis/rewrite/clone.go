package rewrite

import "github.com/cppmcp/cpp-mcp/discopop-mcp/internal/analysis/syntax"

// clone copies a function with its variables and lambdas, so that a loop can be
// changed and judged again. It also returns the copy of each node.
func clone(fn *syntax.Function) (*syntax.Function, map[*syntax.Node]*syntax.Node) {
	c := cloner{map[*syntax.Function]*syntax.Function{}, map[*syntax.Var]*syntax.Var{}, map[*syntax.Node]*syntax.Node{}}
	copied := c.function(fn)
	for _, v := range c.vars {
		if c.nodes[v.Decl] != nil {
			v.Decl, v.Init = c.nodes[v.Decl], c.nodes[v.Init]
		}
	}
	return copied, c.nodes
}

type cloner struct {
	functions map[*syntax.Function]*syntax.Function
	vars      map[*syntax.Var]*syntax.Var
	nodes     map[*syntax.Node]*syntax.Node
}

func (c cloner) function(fn *syntax.Function) *syntax.Function {
	if c.functions[fn] == nil {
		copied := *fn
		c.functions[fn], copied.Params = &copied, nil
		for _, v := range fn.Params {
			copied.Params = append(copied.Params, c.variable(v))
		}
		copied.Body = c.node(fn.Body, nil)
	}
	return c.functions[fn]
}

func (c cloner) variable(v *syntax.Var) *syntax.Var {
	if v == nil || v.Static || c.functions[v.Owner] == nil {
		return v
	}
	if c.vars[v] == nil {
		copied := *v
		c.vars[v], copied.Owner = &copied, c.functions[v.Owner]
	}
	return c.vars[v]
}

func (c cloner) node(n, parent *syntax.Node) *syntax.Node {
	if n == nil {
		return nil
	}
	copied := *n
	c.nodes[n], copied.Parent, copied.Kids, copied.Var = &copied, parent, nil, c.variable(n.Var)
	if n.Func != nil && (n.Is("LambdaExpr") || n.Func.Lambda && c.functions[n.Func] != nil) {
		copied.Func = c.function(n.Func)
	}
	for _, kid := range n.Kids {
		copied.Kids = append(copied.Kids, c.node(kid, &copied))
	}
	return &copied
}

func setKids(n *syntax.Node, kids ...*syntax.Node) {
	n.Kids = kids
	for _, kid := range kids {
		if kid != nil {
			kid.Parent = n
		}
	}
}
