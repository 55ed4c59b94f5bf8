// ToolHive's proxy with its own token, parsing and Cedar middleware, and no container runtime.
// Usage: toolhive PORT UPSTREAM_URL JWKS_URL ISSUER AUDIENCE AUTHZ_FILE
package main

import (
	"context"
	"log"
	"os"
	"strconv"

	"github.com/stacklok/toolhive/pkg/auth"
	"github.com/stacklok/toolhive/pkg/authz"
	"github.com/stacklok/toolhive/pkg/mcp"
	"github.com/stacklok/toolhive/pkg/transport/proxy/transparent"
	"github.com/stacklok/toolhive/pkg/transport/types"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	ctx := context.Background()
	port, err := strconv.Atoi(os.Args[1])
	check(err)
	tokens, _, err := auth.GetAuthenticationMiddleware(ctx, &auth.TokenValidatorConfig{
		JWKSURL: os.Args[3], Issuer: os.Args[4], Audience: os.Args[5],
		AllowPrivateIP: true, InsecureAllowHTTP: true,
	})
	check(err)
	rules, err := authz.GetMiddlewareFromFile("shop", os.Args[6], nil)
	check(err)
	proxy := transparent.NewTransparentProxy(
		"127.0.0.1", port, os.Args[2], nil, nil, nil, false, false, "streamable-http", nil, nil, "", false,
		types.NamedMiddleware{Name: "auth", Function: tokens},
		types.NamedMiddleware{Name: "mcp-parser", Function: mcp.ParsingMiddleware},
		types.NamedMiddleware{Name: "authorization", Function: rules},
	)
	check(proxy.Start(ctx))
	select {}
}
