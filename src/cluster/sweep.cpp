#include "cluster/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/journal.hpp"
#include "cluster/session.hpp"

namespace assay::cluster {
namespace {

constexpr std::size_t kMostSizes = 20000;

std::vector<CollectiveCall> candidates(const Sweep& sweep, int ranks) {
  std::vector<CollectiveCall> calls;
  const std::size_t reductions = reduces(sweep.collective) ? kReductionNames.size() : 1;
  const int roots = has_root(sweep.collective) ? ranks : 1;
  for (const CollectiveType& type : kCollectiveTypes) {
    if (sweep.type && sweep.type->alias != type.alias) continue;
    for (std::size_t index = 0; index < reductions; ++index) {
      const auto reduction = static_cast<Reduction>(index);
      if (reductions > 1 && sweep.reduction.value_or(reduction) != reduction) continue;
      for (int root = 0; root < roots; ++root) {
        if (roots > 1 && sweep.root.value_or(root) != root) continue;
        calls.push_back({sweep.collective, type, reduction, root});
        calls.back().size = fitted_size(calls.back(), ranks, sweep.most);
      }
    }
  }
  return calls;
}

// "all" leaves out what the library refuses, and says so.
std::vector<CollectiveCall> kinds_of_call(const Sweep& sweep, const Communicator& ranks,
                                          std::vector<std::string>& notices) {
  std::vector<CollectiveCall> calls = candidates(sweep, ranks.group().ranks);
  const std::string first_refusal = ranks.refusal(calls.front());
  std::erase_if(calls, [&](const CollectiveCall& call) {
    const std::string why = ranks.refusal(call);
    if (!why.empty()) notices.push_back(left_out_notice(why));
    return !why.empty();
  });
  if (calls.empty()) throw UsageError(first_refusal);
  return calls;
}

Attributes params_of(const Sweep& sweep, const Session& session) {
  const auto reduction = static_cast<std::size_t>(sweep.reduction.value_or(Reduction::kSum));
  Attributes params{
      {"ops", name_of(sweep.collective)},
      {"gpus", std::int64_t{session.ranks().group().own}},
      {"min_size", sweep.least},
      {"max_size", sweep.most},
      {"factor", std::int64_t{sweep.factor}},
      {"step", sweep.step},
      {"iterations", std::int64_t{sweep.effort.iterations}},
      {"warmup", std::int64_t{sweep.effort.warmup}},
      {"checks", std::int64_t{sweep.effort.checks}},
      {"samples", std::int64_t{sweep.effort.samples}},
      {"dtypes", std::string(sweep.type ? sweep.type->format.dtype : "all")},
      {"reductions", std::string(sweep.reduction ? kReductionNames[reduction] : "all")},
      {"root", std::int64_t{sweep.root.value_or(-1)}}};
  params.merge(session.params());
  return params;
}

std::vector<std::string> device_lines(const Job& job, const Session& session) {
  std::string own;
  int rank = session.ranks().group().first;
  for (const Found& device : job.devices) own += device_line(rank++, device.info);
  return share_text(session.processes(), own);
}

}  // namespace

std::vector<Bytes> sweep_sizes(const Sweep& sweep) {
  std::vector<Bytes> sizes{sweep.least};
  while (sizes.back() <= (sweep.factor > 1 ? sweep.most / sweep.factor : sweep.most - sweep.step)) {
    sizes.push_back(sweep.factor > 1 ? sizes.back() * sweep.factor : sizes.back() + sweep.step);
    if (sizes.size() > kMostSizes) {
      throw UsageError(fmt::format(
          "-b, -e and -i give more than {} sizes: raise -i, or multiply with '-f 2'", kMostSizes));
    }
  }
  return sizes;
}

ExitStatus run_sweep(const Job& job, const Sweep& asked, const std::filesystem::path& file,
                     Supervised& supervisor) {
  const Session session(job, supervisor);
  const RankGroup group = session.ranks().group();
  std::vector<std::string> notices = session.notices();
  if (asked.effort.checks == 0)
    notices.emplace_back("The results were not verified: leave out '-c 0'.");
  const std::vector<CollectiveCall> kinds = kinds_of_call(asked, session.ranks(), notices);
  Journal journal(job, supervisor, collective_bandwidth().id, file);
  journal.params() = params_of(asked, session);
  Recorder& out = journal.recorder();
  for (const std::string& notice : notices) out.notice(notice);

  CollectiveBench bench(session.ranks(), session.processes(),
                        std::bind_front(&Supervised::step, &supervisor));
  Sweep sweep = asked;
  sweep.most = bench.reserve(asked.most);
  sweep.least = std::min(sweep.least, sweep.most);
  if (sweep.most < asked.most) out.notice(shrinking_notice(asked.most, sweep.most));

  const bool prints = group.first == 0;
  const auto show = [&](const std::string& text) {
    if (prints && job.format == Format::kText) supervisor.print(text);
  };
  supervisor.step("listing the devices", 0);
  show(table_head(sweep, group, device_lines(job, session)));
  SweepTable table(sweep.collective, group.ranks);
  for (CollectiveCall call : kinds) {
    const auto measure = [&](bool in_place) {
      call.in_place = in_place;
      Timing timing = bench.measure(call, sweep.effort);
      record_timing(out, group, call, timing);
      if (!timing.fault.empty()) journal.wrong_answer(timing.fault);
      return timing;
    };
    for (const Bytes size : sweep_sizes(sweep)) {
      call.size = fitted_size(call, group.ranks, size);
      const Timing out_of_place = measure(false);
      const Timing in_place = measure(true);
      journal.checkpoint();
      show(table.row(call, out_of_place, in_place));
    }
  }
  journal.finish();
  show(table.foot());
  if (prints && job.format != Format::kText) {
    supervisor.print(render({journal.result()}, job.format, true));
  }
  session.part(supervisor);
  return journal.result().records.front().wrong_answer ? kVerdict : kFine;
}

}  // namespace assay::cluster
