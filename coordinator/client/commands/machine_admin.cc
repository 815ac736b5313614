// samerig label, drain, resume and remove
#include <absl/strings/str_cat.h>

#include "common/base/text.h"
#include "coordinator/client/connection/lab_client.h"
#include "samerig/v1/lab.grpc.pb.h"

namespace samerig::cli {
namespace {

using Admin = v1::LabService::Stub;

struct LabelFlags {
  std::string name;
  std::vector<std::string> changes;
};

struct DrainFlags {
  std::string name;
  std::string reason;
  bool wait = false;
};

int ReportState(const Context& context, const std::string& name,
                const char* state, absl::string_view more) {
  return Done(context, Json::Object({{"machine", name}, {"state", state}}),
              absl::StrCat(name, " is ", state, more));
}

absl::StatusOr<int> Label(Context& context, const LabelFlags& flags) {
  v1::LabelMachineRequest request;
  request.set_name(flags.name);
  for (const std::string& typed : flags.changes) {
    const std::string change = ValidUtf8(typed);
    if (const size_t equals = change.find('='); equals != std::string::npos) {
      (*request.mutable_set())[change.substr(0, equals)] =
          change.substr(equals + 1);
    } else if (change.ends_with('-')) {
      request.add_unset(change.substr(0, change.size() - 1));
    } else {
      return absl::InvalidArgumentError(absl::StrCat(
          Quote(change), " is neither KEY=VALUE nor, to remove one, KEY-"));
    }
  }
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  RETURN_IF_ERROR(lab->Call(&Admin::LabelMachine, request).status());
  return Done(context,
              Json::Object({{"machine", flags.name},
                            {"set", Json::Map(request.set())},
                            {"unset", Json::List(request.unset())}}),
              absl::StrCat("Labelled ", flags.name, "."));
}

absl::StatusOr<int> Drain(Context& context, const DrainFlags& flags) {
  ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
  v1::DrainMachineRequest request;
  request.set_name(flags.name);
  request.set_reason(ValidUtf8(flags.reason));
  RETURN_IF_ERROR(lab->Call(&Admin::DrainMachine, request).status());
  v1::ListMachinesRequest list;
  list.set_name(flags.name);
  for (bool told = false;; absl::SleepFor(absl::Milliseconds(500))) {
    ASSIGN_OR_RETURN(const v1::ListMachinesResponse found,
                     lab->Call(&Admin::ListMachines, list, kLongPatience));
    if (found.machines().empty() || !found.machines(0).has_drain_reason()) {
      return absl::AbortedError(
          absl::StrCat(flags.name, " was resumed before it had drained"));
    }
    const size_t jobs = found.machines(0).work_size();
    if (jobs == 0) {
      return ReportState(
          context, flags.name, "drained",
          absl::StrCat("; `samerig resume ", ShellQuote(flags.name),
                       "` puts it back to work."));
    }
    const std::string left = absl::StrCat(": ", Count(jobs, "job"), " to go.");
    if (!flags.wait) return ReportState(context, flags.name, "draining", left);
    if (!std::exchange(told, true))
      Note(absl::StrCat("Waiting for ", flags.name, left));
  }
}

}  // namespace

Action DefineLabel(flags::Command& command) {
  auto flags = std::make_shared<LabelFlags>();
  command.details = "These labels win over the agent's own, and outlast it.";
  DefineMachineName(command, &flags->name).Required();
  command
      .Positionals("LABEL", "KEY=VALUE sets a label, and KEY- removes one.",
                   &flags->changes)
      .Required();
  command.Example("samerig label rack1 pool=nightly cooling-");
  return [flags](Context& context) { return Label(context, *flags); };
}

Action DefineDrain(flags::Command& command) {
  auto flags = std::make_shared<DrainFlags>();
  DefineMachineName(command, &flags->name).Required();
  command.Text("--reason", "TEXT", "Shown by `machines` and `why`.",
               &flags->reason);
  command.Switch("--wait", "Return only once it runs nothing.", &flags->wait);
  command.Example("samerig drain rack1 --wait --reason 'driver update'");
  return [flags](Context& context) { return Drain(context, *flags); };
}

Action DefineResume(flags::Command& command) {
  auto request = std::make_shared<v1::ResumeMachineRequest>();
  DefineMachineName(command, request->mutable_name()).Required();
  command.Example("samerig resume rack1");
  return [request](Context& context) -> absl::StatusOr<int> {
    ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
    RETURN_IF_ERROR(lab->Call(&Admin::ResumeMachine, *request).status());
    return ReportState(context, request->name(), "resumed", ".");
  };
}

Action DefineRemove(flags::Command& command) {
  auto request = std::make_shared<v1::RemoveMachineRequest>();
  command.details =
      "Its jobs move elsewhere, its own token ends and its name is free again.";
  DefineMachineName(command, request->mutable_name()).Required();
  command.Example("samerig remove rack1");
  return [request](Context& context) -> absl::StatusOr<int> {
    ASSIGN_OR_RETURN(LabClient * lab, context.Connect());
    RETURN_IF_ERROR(
        lab->connection().Call(&Admin::RemoveMachine, *request).status());
    return ReportState(context, request->name(), "removed", ".");
  };
}

}  // namespace samerig::cli
