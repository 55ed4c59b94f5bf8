#include "capi/boundary.hpp"
#include "gate/gate.hpp"
#include "metrics/prometheus.hpp"

using namespace wg;
using namespace wg::capi;

WG_DEFINE_GATE_CALL(writgate_gate_metrics, "format", "labels") {
  const std::string format = options.string_or("format", "json");
  const json::Value* labels = options.find("labels", json::Kind::object);
  if (format == "json") {
    if (labels != nullptr) options.refuse("labels", R"(needs the format "prometheus")");
    return gate.metrics().to_json();
  }
  if (format != "prometheus") options.refuse("format", R"(must be "json" or "prometheus")");
  return json::Object{
      {"content_type", metrics::kPrometheusContentType},
      {"text", metrics::prometheus_text(gate.metrics().to_json(),
                                        labels != nullptr ? labels->object() : json::Object())}};
}
