#include "audit/export.hpp"

#include "audit/archive_files.hpp"
#include "audit/walk.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace wg::audit {
namespace {

constexpr std::size_t kExportPageBytes = std::size_t{1} << 20;

}  // namespace

// An export runs to the end of the log as its last page finds it. So if evidence is erased
// meanwhile, the record that says so is in the export too.
json::Value export_page(ledger::Ledger& ledger, std::uint64_t first, bool with_evidence,
                        const std::vector<std::string>& archives) {
  ArchiveFiles files(archives);
  return ledger.inspect([&](const ledger::View& view) -> json::Value {
    check_place_in_log(view, first);
    std::string text;
    std::uint64_t next = first;
    bool more = false;
    WholeLog(view, files)
        .scan({.first = first, .with_evidence = with_evidence}, [&](const store::EntryView& entry) {
          more = text.size() >= kExportPageBytes;
          if (more) return false;
          if (with_evidence) text += R"({"record":)";
          text += entry.line;
          if (!entry.evidence.empty()) {
            text.append(R"(,"evidence":)") += records::open_evidence(ledger.secret(), entry);
          }
          text += with_evidence ? "}\n" : "\n";
          next = entry.index + 1;
          return true;
        });
    if (!is_utf8(text)) {
      fail(Fault::store, "a record from {} to {} is damaged; run `writgate log verify`", first,
           next - 1);
    }
    json::Object page{{"more", more}, {"next", next}, {"size", view.head.size}};
    page.set("text", std::move(text));
    return page;
  });
}

}  // namespace wg::audit
