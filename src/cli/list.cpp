#include "analysis/references.hpp"
#include "cli/command.hpp"
#include "report/csv.hpp"
#include "report/listings.hpp"
#include "runner/run.hpp"

namespace assay {
namespace {

struct ListArguments {
  std::string probe;
  bool references = false;
  Format format = Format::kText;
};

void add_probe(Listing& listing, const Probe& probe) {
  listing["probes"].push_back(
      {{"id", probe.id},
       {"question", probe.question},
       {"how", probe.how},
       {"method", std::int64_t{probe.method}},
       {"profile",
        std::string(probe.on_request ? "on request"
                                     : kProfileNames.at(static_cast<std::size_t>(probe.from)))}});
  for (const Parameter& parameter : probe.parameters) {
    Attributes row{{"probe", probe.id},
                   {"name", parameter.name},
                   {"help", parameter.help},
                   {"values", parameter.valid_values()}};
    for (std::size_t i = 0; i < kProfileNames.size(); ++i) {
      row[std::string(kProfileNames[i])] = parameter.defaults[i];
    }
    listing["parameters"].push_back(std::move(row));
  }
}

std::string references_text(Format format) {
  std::vector<Attributes> rows;
  Table table{{"Reference", "Device", "Kind", "Source"}, "llll"};
  for (const Reference& reference : all_references()) {
    const std::string kind = reference.recorded ? "recorded" : "published";
    rows.push_back({{"name", "ref:" + reference.name},
                    {"device", reference.title},
                    {"kind", kind},
                    {"source", reference.source}});
    table.rows.push_back({"ref:" + reference.name, reference.title, kind, reference.source});
  }
  if (format == Format::kJson) return to_json(Listing{{"references", rows}});
  if (format == Format::kCsv) return to_csv({"name", "device", "kind", "source"}, rows);
  return render(
      {table, Paragraph{"Each stands where a result file can: 'assay compare ref:NAME FILE'."}},
      format);
}

int list(const ListArguments& arguments, const Toolbox& toolbox) {
  if (arguments.references) {
    if (!arguments.probe.empty()) throw UsageError("give a probe or --references, not both");
    print(references_text(arguments.format));
    return kFine;
  }
  const bool in_detail = !arguments.probe.empty();
  Listing listing{{"probes", {}}, {"parameters", {}}};
  if (in_detail) {
    for (const Probe* probe : find_probes(toolbox.catalog, arguments.probe))
      add_probe(listing, *probe);
  } else {
    for (const Probe& probe : toolbox.catalog) add_probe(listing, probe);
  }
  if (arguments.format == Format::kJson) {
    print(to_json(listing));
  } else if (arguments.format == Format::kCsv) {
    print(probes_csv(listing, in_detail));
  } else {
    print(
        render(in_detail ? probes_in_detail(listing) : probes_overview(listing), arguments.format));
  }
  return kFine;
}

}  // namespace

Command list_command(const Invocation& invocation) {
  const auto given = std::make_shared<ListArguments>();
  return {
      "list",
      "List the probes, or explain one",
      {{"probe", &given->probe, "PROBE|GROUP", "A probe or group to explain"},
       {"--references", &given->references, "", "List the results that ship with assay instead"},
       format_option(given->format)},
      [given, &invocation] { return list(*given, invocation.toolbox); }};
}

}  // namespace assay
