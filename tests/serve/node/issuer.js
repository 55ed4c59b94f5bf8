// Usage: issuer.js DESCRIPTOR URL JWK_SET. An OpenID provider, which signs with the set's first key.
import { createServer } from "node:http";
import Provider from "oidc-provider";

const [descriptor, url, keys] = process.argv.slice(2);
const jwks = JSON.parse(keys);
const alg = jwks.keys[0].kid.slice(0, 5);
const provider = new Provider(url, {
  jwks,
  clients: [
    {
      client_id: "support-bot",
      client_secret: "secret",
      grant_types: ["client_credentials"],
      response_types: [],
      id_token_signed_response_alg: alg,
    },
  ],
  extraTokenClaims: () => ({ realm: { roles: ["support"] } }),
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_context, audience) => ({
        audience,
        scope: "refunds",
        accessTokenFormat: "jwt",
        jwt: { sign: { alg } },
      }),
    },
  },
});
createServer(provider.callback()).listen({ fd: Number(descriptor) });
