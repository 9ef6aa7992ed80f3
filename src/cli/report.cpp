#include "analysis/references.hpp"
#include "cli/command.hpp"
#include "cli/probe_notes.hpp"
#include "result/anonymize.hpp"
#include "result/files.hpp"
#include "result/text.hpp"
#include "runner/run.hpp"

namespace assay {
namespace {

struct ReportArguments {
  std::vector<std::string> files;
  std::string out;
  std::optional<Format> format;
  bool detail = false;
  bool anonymous = false;
};

Format format_for(const std::filesystem::path& out) {
  const std::string extension = lower_case(out.extension().string());
  if (extension == ".json") return Format::kJson;
  if (extension == ".csv") return Format::kCsv;
  if (extension == ".html" || extension == ".htm") return Format::kHtml;
  return extension == ".md" ? Format::kMarkdown : Format::kText;
}

int report(const ReportArguments& arguments, const Toolbox& toolbox) {
  std::vector<Result> results;
  for (const std::string& file : arguments.files) {
    refuse_overwriting(file, arguments.out);
    conclude(results.emplace_back(open_result(file)), toolbox.catalog);
  }
  if (arguments.anonymous) anonymize(results);
  const std::string text = render(results, arguments.format.value_or(format_for(arguments.out)),
                                  arguments.detail, notes_of(toolbox.catalog));
  if (arguments.out.empty()) {
    print(text);
  } else {
    replace_file(arguments.out, text);
  }
  return kFine;
}

}  // namespace

Command report_command(const Invocation& invocation) {
  const auto given = std::make_shared<ReportArguments>();
  return {"report",
          "Analyse saved results again and show them",
          {required({"files", &given->files, "FILE", "Result files, or ref:NAME"}),
           {"--out", &given->out, "FILE", "Write to this file; its ending sets the default format"},
           format_option(given->format, Format::kHtml),
           detail_option(given->detail),
           anonymize_option(given->anonymous)},
          [given, &invocation] { return report(*given, invocation.toolbox); }};
}

}  // namespace assay
