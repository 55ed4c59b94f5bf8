// Decisions without the store, beside OpenSSL's bare verification.
#include <openssl/evp.h>

#include "crypto/hash.hpp"
#include "envelope/request.hpp"
#include "json/canonical.hpp"
#include "json/parse.hpp"
#include "workload.hpp"

namespace wg::bench {
namespace {

constexpr std::size_t kPoolSize = 1024;

// At its best: the context is set up once, and the messages are already hashed.
void openssl_verify(benchmark::State& state) {
  EVP_PKEY* key = EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256");
  EVP_PKEY_CTX* context = EVP_PKEY_CTX_new(key, nullptr);
  std::vector<std::pair<Digest, std::string>> signatures;
  EVP_PKEY_sign_init(context);
  for (std::size_t n = 0; n < kPoolSize; ++n) {
    auto& [digest, der] =
        signatures.emplace_back(crypto::sha256(std::to_string(n)), std::string(80, 0));
    std::size_t size = der.size();
    EVP_PKEY_sign(context, unsigned_buffer(der), &size, digest.bytes.data(), digest.bytes.size());
    der.resize(size);
  }
  EVP_PKEY_verify_init(context);
  for (std::size_t n = 0; state.KeepRunning(); ++n) {
    const auto& [digest, der] = signatures[n % kPoolSize];
    require(EVP_PKEY_verify(context, unsigned_data(der), der.size(), digest.bytes.data(),
                            digest.bytes.size()) == 1,
            "OpenSSL refused its own signature");
  }
  state.SetItemsProcessed(state.iterations());
  EVP_PKEY_CTX_free(context);
  EVP_PKEY_free(key);
}
BENCHMARK(openssl_verify);

// From the envelope's bytes and the facts' text to the verdict. The requests come from `keys` keys
// in turn, and each carries `context_size` bytes of context.
void check(benchmark::State& state, crypto::Algorithm algorithm, std::size_t keys,
           std::size_t context_size) {
  struct Case {
    std::string envelope;
    std::string facts;
    std::optional<policy::User> user;
  };
  std::vector<std::unique_ptr<crypto::Signer>> signers(keys);
  for (auto& signer : signers) signer = crypto::generate_memory_key(algorithm);
  if (keys == 1) signers[0]->public_key().wait_for_table();
  std::vector<Case> cases;
  for (std::size_t n = 0; n < std::max(kPoolSize, keys); ++n) {
    Refund refund(n, Mix::varied);
    json::Object context;
    for (std::size_t size = 0; size < context_size; size += 512) {
      context.set(fmt::format("document-{}", size), to_hex(random_bytes(256)));
    }
    if (!context.empty()) refund.claims.object().set("context", std::move(context));
    cases.push_back(
        {refund.envelope(*signers[n % keys]), json::canonical(refund.facts), refund.user});
  }
  const auto policy = policy::load(refund_policy(), "policy");

  for (std::size_t n = 0; state.KeepRunning(); n = (n + 1) % cases.size()) {
    const Case& item = cases[n];
    const auto request = envelope::Request::parse(item.envelope);
    require(request.jws.signed_by(signers[n % keys]->public_key()), "a signature was refused");
    require(!policy::admit(*policy, request.capability, request.agent, item.user), "not admitted");
    const policy::Capability& capability = *policy->find(request.capability);
    require(policy::check_args(capability, request.args()).empty(), "bad args");
    require(!policy::with_defaults(capability, request.args()), "an argument is missing");
    const auto target = policy::target_of(capability, request.args(), item.user);
    require(!policy::check_target(capability, target, request.resource), "another resource");
    const json::Value facts = policy::conform_facts(capability, json::parse(item.facts, "facts"));
    const policy::Assessment assessment = policy::assess(
        capability, {request.args(), facts, item.user, request.agent, request.resource, {}});
    benchmark::DoNotOptimize(
        policy::judge(capability, assessment, std::vector<Decimal>(assessment.demands.size())));
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK_CAPTURE(check, es256, crypto::Algorithm::es256, 1, 0);
BENCHMARK_CAPTURE(check, ed25519, crypto::Algorithm::ed25519, 1, 0);
BENCHMARK_CAPTURE(check, es256_10000_keys, crypto::Algorithm::es256, 10000, 0);
BENCHMARK_CAPTURE(check, es256_16_kib, crypto::Algorithm::es256, 1, 12000);

// All seven rules, with the reasons of those that match.
void rules(benchmark::State& state) {
  const auto policy = policy::load(refund_rules(), "rules");
  const policy::Capability& capability = *policy->find("propose_refund");
  // Parsed beforehand, as each peer's are.
  std::vector<std::string> texts;
  for (std::size_t n = 0; n < kPoolSize; ++n) {
    const Refund refund(n, Mix::varied);
    texts.push_back(json::canonical(json::Array{refund.claims.at("args"), refund.facts}));
  }
  std::vector<json::Value> values;
  values.reserve(kPoolSize);
  const std::optional<policy::User> user = policy::User{"u-1842", {"support"}};
  std::vector<policy::Inputs> inputs;
  for (const std::string& text : texts) {
    const json::Array& pair = values.emplace_back(json::parse(text, "inputs")).array();
    inputs.push_back({pair[0], pair[1], user, "support-agent", "orders/ord_1", {}});
  }
  for (std::size_t n = 0; state.KeepRunning(); ++n) {
    benchmark::DoNotOptimize(policy::assess(capability, inputs[n % kPoolSize]));
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(rules);

}  // namespace
}  // namespace wg::bench
