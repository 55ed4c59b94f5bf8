#include "approvals/votes.hpp"
#include "base/text.hpp"
#include "capi/boundary.hpp"
#include "envelope/request.hpp"
#include "pkcs11/key_location.hpp"
#include "requests/closures.hpp"
#include "requests/complete.hpp"

using namespace wg;
using namespace wg::capi;

writgate_status writgate_key_generate(const char* location, size_t location_size,
                                      const char* options, size_t options_size, writgate_key** key,
                                      writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(key);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options", {"alg"});
    slot = new writgate_key{
        pkcs11::generate_key(path_in(location, location_size, "the key's location"),
                             crypto::parse_algorithm(fields.string_or("alg", "ES256")))};
    return WRITGATE_OK;
  });
}

writgate_status writgate_key_open(const char* location, size_t location_size, writgate_key** key,
                                  writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(key);
    slot =
        new writgate_key{pkcs11::open_key(path_in(location, location_size, "the key's location"))};
    return WRITGATE_OK;
  });
}

void writgate_key_close(writgate_key* key) {
  const ForkGuard guard;
  delete key;
}

writgate_status writgate_key_public(const writgate_key* key, writgate_doc** jwk,
                                    writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(jwk);
    return give(slot, required(key, "the key").signer->public_key().jwk());
  });
}

writgate_status writgate_key_sign_request(const writgate_key* key, const char* claims,
                                          size_t claims_size, writgate_doc** signed_request,
                                          writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(signed_request);
    return give(
        slot,
        json::Object{{"envelope", envelope::sign_request(*required(key, "the key").signer,
                                                         json_in(claims, claims_size, "the claims"),
                                                         Clock().now())}});
  });
}

writgate_status writgate_key_sign_vote(const writgate_key* key, const char* options,
                                       size_t options_size, writgate_doc** vote,
                                       writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(vote);
    const json::Value parsed = json_in(options, options_size, "the options");
    return give(slot,
                json::Object{{"vote", approvals::sign_vote(*required(key, "the key").signer,
                                                           approvals::Vote::from_options(parsed),
                                                           Clock().now())}});
  });
}

writgate_status writgate_key_sign_cancellation(const writgate_key* key, const char* options,
                                               size_t options_size, writgate_doc** cancellation,
                                               writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(cancellation);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options", {"request"});
    return give(slot, json::Object{{"cancellation", requests::sign_cancellation(
                                                        *required(key, "the key").signer,
                                                        fields.string("request"), Clock().now())}});
  });
}

writgate_status writgate_receipt_verify(const char* options, size_t options_size,
                                        writgate_doc** report, writgate_error** error) {
  return guarded(error, [&] {
    auto& slot = output(report);
    const json::Value parsed = json_in(options, options_size, "the options");
    const json::Fields fields(parsed, "the options", {"receipt", "key", "result"});
    return give(slot,
                requests::verify_receipt(trim_saved_text(fields.string("receipt")),
                                         public_key_in(fields, "key"), fields.find("result")));
  });
}
