#pragma once

#include <absl/status/status.h>

#include <deque>
#include <set>
#include <string>

#include "agent/devices/lease.h"
#include "agent/measure/code_check.h"
#include "agent/measure/side.h"
#include "common/judge/comparison.h"
#include "common/parsers/output.h"

namespace samerig::measure {

// Does what the judge asks for, block by block, until it has its verdicts.
class Attempt {
 public:
  Attempt(const Context& context, const v1::Assignment& assignment,
          devices::Monitor& monitor, v1::AttemptOutcome& outcome);

  // Fills the outcome. An error is a KIND_LOST fault, for the caller to record.
  absl::Status Run();

 private:
  // How a side's setup or launch went wrong.
  struct SideFailure {
    Side* side = nullptr;
    v1::Failure failure;
    // The fault is not the benchmark's: see Comparison::SideUnusable.
    bool unfit = false;
  };
  using MaybeSideFailure = absl::StatusOr<std::optional<SideFailure>>;

  absl::Status Measure();
  MaybeSideFailure Prepare(const judge::Step& step);
  absl::Status RunBlock(const judge::Step& step);
  // A launch during which the lab was paused disturbs the block.
  MaybeSideFailure RunLaunch(Side& side, v1::Block& block);
  // Numbers a launch, and names it in the log.
  Environment Announce(const Side& side, absl::string_view purpose);
  absl::StatusOr<parsers::Readings> Read(Side& side, const Process& process);
  void Record(const Side& side, const Process& process,
              parsers::Readings readings, v1::Launch& launch);
  absl::Status NoteState(const judge::Step& step, v1::Block& block);
  void FailDevice(const std::string& fault,
                  const std::optional<SideFailure>& side_failure);
  void Fail(const SideFailure& side_failure, const v1::Block& abandoned);
  absl::Status KeepFiles();

  const Context& context_;
  const v1::JobSpec& job_;
  devices::Monitor& monitor_;
  v1::AttemptOutcome& outcome_;
  const absl::Duration start_;
  judge::Comparison comparison_;
  CodeCheck code_check_;
  // Indexed by the side numbers in a judge::Step.
  std::deque<Side> sides_;
  // The sides whose launch or setup has failed.
  std::set<const Side*> failed_;
  std::set<std::string> skipped_;
};

}  // namespace samerig::measure
