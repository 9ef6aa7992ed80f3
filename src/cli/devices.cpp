#include <unistd.h>

#include "cli/command.hpp"
#include "report/listings.hpp"
#include "result/units.hpp"
#include "runner/interrupt.hpp"
#include "runner/provenance.hpp"
#include "runner/run.hpp"

namespace assay {
namespace {

struct DevicesArguments {
  bool watch = false;
  std::string interval = "1s";
  Format format = Format::kText;
};

Listing listing_of(const Inventory& inventory) {
  Listing listing{{"devices", {}}, {"absent", {}}};
  for (const Found& found : inventory.devices) {
    Attributes row{{"time", utc_time("%Y-%m-%dT%H:%M:%SZ")},
                   {"id", found.info.id},
                   {"name", found.info.name},
                   {"uuid", found.info.uuid},
                   {"pci", found.info.pci}};
    row.merge(read_status(found, kDefaultTimeoutSeconds));
    row.insert(found.info.properties.begin(), found.info.properties.end());
    listing["devices"].push_back(std::move(row));
  }
  for (const Absence& absence : inventory.absent) {
    listing["absent"].push_back({{"backend", absence.backend}, {"reason", absence.reason}});
  }
  return listing;
}

std::string frame(const Listing& listing, const DevicesArguments& arguments, bool first) {
  if (arguments.format == Format::kJson) return to_json(listing);
  if (arguments.format == Format::kCsv) return devices_csv(listing, first);
  const bool redraw = arguments.watch && isatty(STDOUT_FILENO) != 0;
  return (redraw  ? "\x1b[H\x1b[J"
          : first ? ""
                  : "\n") +
         render(devices_document(listing), arguments.format);
}

int show(const DevicesArguments& arguments, const Toolbox& toolbox) {
  const double interval = parse_seconds(arguments.interval);
  catch_interrupts();
  const Inventory inventory = take_inventory(toolbox.backends, kDefaultTimeoutSeconds);
  for (bool first = true; !interrupted(); first = false) {
    const double start = now();
    print(frame(listing_of(inventory), arguments, first));
    if (!arguments.watch) return kFine;
    pause_for(start + interval - now());
  }
  return kWasInterrupted;
}

}  // namespace

Command devices_command(const Invocation& invocation) {
  const auto given = std::make_shared<DevicesArguments>();
  return {"devices",
          "Show the devices here and what they are doing",
          {{"--watch", &given->watch, "", "Repeat until Ctrl-C"},
           {"--interval", &given->interval, "TIME", "Time between repeats"},
           format_option(given->format)},
          [given, &invocation] { return show(*given, invocation.toolbox); }};
}

}  // namespace assay
