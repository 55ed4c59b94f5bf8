#pragma once

#include "json/value.hpp"

namespace wg::metrics {

constexpr std::string_view kPrometheusContentType = "text/plain; version=0.0.4; charset=utf-8";

// What Metrics::to_json gave, in Prometheus's text format. `labels` go on every series; one that
// Prometheus would refuse throws Fault::invalid.
std::string prometheus_text(const json::Value& metrics, const json::Object& labels);

}  // namespace wg::metrics
