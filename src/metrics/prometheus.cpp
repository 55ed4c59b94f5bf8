// https://prometheus.io/docs/instrumenting/exposition_formats
#include "metrics/prometheus.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::metrics {
namespace {

struct MetricFamily {
  std::string_view member;
  bool is_histogram;
  std::string_view help;
};

constexpr std::array<MetricFamily, 8> kMetricFamilies{{
    {"outcomes", false, "Outcomes given to requests."},
    {"reasons", false, "Reasons given with outcomes."},
    {"results", false, "Writes completed."},
    {"errors", false, "Calls that failed, and so permitted nothing."},
    {"job_failures", false, "Background jobs that failed."},
    {"call_seconds", true, "Time in each call, with its wait for the store."},
    {"commit_seconds", true, "Time from the start of a transaction until it is durable."},
    {"commit_records", true, "Log records in one commit."},
}};

constexpr std::array<std::string_view, 10> kTakenLabels{
    "call", "capability", "code", "le", "outcome", "quantile", "rule", "state", "status", "task"};
constexpr std::size_t kMaxHostLabels = 16;
constexpr std::size_t kMaxHostLabelSize = 256;

void check_host_label(const json::Member& label) {
  const std::string& name = label.name;
  const auto is_letter = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  };
  const auto fits = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  if (!is_letter(name[0]) || name.starts_with("__") || name.size() > kMaxHostLabelSize ||
      !std::all_of(name.begin(), name.end(), fits)) {
    fail(Fault::invalid,
         "the label {} must be up to {} ASCII letters, digits and _, and start with neither a "
         "digit nor __",
         quote(name), kMaxHostLabelSize);
  }
  if (std::find(kTakenLabels.begin(), kTakenLabels.end(), name) != kTakenLabels.end()) {
    fail(Fault::invalid, "the label {} is taken; choose another name", quote(name));
  }
  if (!label.value.is_string() || label.value.string().size() > kMaxHostLabelSize) {
    fail(Fault::invalid, "the label {} must be a string of at most {} bytes", quote(name),
         kMaxHostLabelSize);
  }
}

std::string with_label(std::string labels, std::string_view name, std::string_view value) {
  labels.append(labels.empty() ? "" : ",").append(name).append("=\"");
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') labels += '\\';
    labels += c == '\n' ? 'n' : c;
  }
  return labels + '"';
}

std::string sample_line(std::string_view name, const std::string& labels,
                        const json::Value& value) {
  return fmt::format("{}{} {}\n", name, labels.empty() ? "" : '{' + labels + '}',
                     value.number().to_string());
}

std::string histogram_lines(const std::string& name, const std::string& labels,
                            const json::Value& histogram) {
  std::string text;
  for (const json::Value& bucket : histogram.at("buckets").array()) {
    const std::string bound = bucket.at("le").number().to_string();
    text += sample_line(name + "_bucket", with_label(labels, "le", bound), bucket.at("count"));
  }
  text += sample_line(name + "_bucket", with_label(labels, "le", "+Inf"), histogram.at("count"));
  text += sample_line(name + "_sum", labels, histogram.at("sum"));
  return text + sample_line(name + "_count", labels, histogram.at("count"));
}

}  // namespace

std::string prometheus_text(const json::Value& metrics, const json::Object& labels) {
  if (labels.size() > kMaxHostLabels) {
    fail(Fault::invalid, "there are more than {} labels", kMaxHostLabels);
  }
  std::string common;
  for (const json::Member& label : labels) {
    check_host_label(label);
    common = with_label(std::move(common), label.name, label.value.string());
  }

  std::string text;
  for (const MetricFamily& family : kMetricFamilies) {
    const std::string name =
        fmt::format("writgate_{}{}", family.member, family.is_histogram ? "" : "_total");
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, family.help,
                        family.is_histogram ? "histogram" : "counter");
    for (const json::Value& series : metrics.at(family.member).array()) {
      std::string own = common;
      for (const json::Member& label : series.object()) {
        if (label.value.is_string()) own = with_label(own, label.name, label.value.string());
      }
      text += family.is_histogram ? histogram_lines(name, own, series)
                                  : sample_line(name, own, series.at("count"));
    }
  }
  return text;
}

}  // namespace wg::metrics
