#include "common/shell/shell.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include "common/base/text.h"

namespace samerig {
namespace {

// `set -e` overlooks the early stages of a pipeline, the left of `&&`, most
// substitutions and a bare `wait`. Bash's `pipefail` would mend only the first,
// and under it `yes | head -n 1 && ./app` skips `./app`. So a hook runs before
// each command, and at the end of each function and shell, and looks at how the
// command before it ended. It adds failures, and never changes which commands
// run. 141 is SIGPIPE, and 130, 137 and 143 are a job that the script stopped.
// `jobs -p` leaves out jobs that have ended, so `wait` looks at those itself.
//
// When bash cannot fork, it exits with 254, but any simple command in a trap
// would first wait for bash's last child. So in that case the hook exits at
// once. The EXIT trap tells the hook that the shell is ending by setting
// `_ending` inside a redirection, because a command would set it too late.
constexpr char kHooks[] = R"bash(
_check='
  case $?$_ending in 254/*) exit 254;; esac;
  _codes=("${PIPESTATUS[@]}");
  [[ ${_codes[*]} != *[1-9]* ]] || _judge;
  _before=$BASH_COMMAND;
  ((BASHPID == _shell)) ||
    { _shell=$BASHPID; _jobs=(); _newest=${!:-0};
      trap "{ :; } <\${_ending:=/dev/null}" EXIT; };
  ((${!:-0} == _newest)) || { _newest=$!; _jobs+=("$!"); }';
_fail() {
  echo "$2 exited with code $1; put \"|| true\" after a step that may fail" >&2;
  trap - DEBUG RETURN ERR;
  exit "$1";
};
_squeeze() {
  _step=${1//[[:space:]]};
  while [[ $_step == *1\>* ]]; do _step=${_step//1>/>}; done;
};
_excused() {
  local _step end='[;|&)}"`]';
  _squeeze "$1";
  [[ $_tested == *"$_step"$end* && $_plain != *"$_step"$end* ]];
};
_asks() {
  case ${1%% *} in
    \[*|\(\(*|test|true|false|*grep|command|which|type|cmp|diff|kill|read) ;;
    *) return 1;;
  esac;
};
_judge() {
  local _step code;
  for code in "${_codes[@]::${#_codes[@]}-1}"; do
    ((code == 0 || code == 141)) || _excused "$_before" ||
      _fail "$code" "a stage before \"$_before\"";
  done;
  code=${_codes[-1]};
  _squeeze "$_before";
  ((code == 0)) || _asks "$_before" || [[ $_plain != *"$_step&&"* ]] ||
    _fail "$code" "\"$_before\"";
};
_stopped() {
  (($1 == 130 || $1 == 141 || $1 == 143)) ||
    [[ $1 == 137 && ${_tested,,}${_plain,,} == *kill* ]];
};
_reap() {
  local code;
  builtin wait "$1" 2>/dev/null || {
    code=$?;
    ((code == 127)) || _stopped "$code" || _excused wait ||
      _fail "$code" "a background job";
  };
};
wait() {
  local job code failed=0;
  for job in "${_jobs[@]}"; do
    if (($#)); then
      [[ $_plain == *'wait$(jobs'* && " $* " != *" $job "* ]] || continue;
      if kill -0 "$job" 2>/dev/null; then continue; fi;
    fi;
    _reap "$job";
  done;
  (($#)) || _jobs=();
  if [[ $# -le 1 || $1 == -* ]]; then builtin wait "$@"; return; fi;
  for job; do
    builtin wait "$job" || { code=$?; _stopped "$code" || failed=$code; };
  done;
  return "$failed";
};
_shell=0; _before=; _ending=; set -eET;
trap '_code=$?; ((BASHPID == $$)) || _stopped $_code || _asks "$BASH_COMMAND" ||
  _excused "$BASH_COMMAND" || kill -USR1 $$' ERR;
trap '_code=$?; _fail $((_code ? _code : 1)) "a subshell"' USR1;
trap "$_check" RETURN DEBUG;
)bash";

// Splits at the line ends and semicolons that are outside quotes, and do not
// fall before a closing bracket or inside the braces that follow `||`.
std::vector<std::string> Statements(const std::string& script) {
  static const RE2 kPiece(
      R"re((?s)((?:\|\|\s*\{[^}]*\}|(?:\|\|?|&&)\s*|;\s*[})]|\$?#[^\s]|)re"
      R"re(\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^;\n#])*)(?:#[^\n]*)?[;\n]?)re");
  std::vector<std::string> statements;
  re2::StringPiece rest(script);
  for (std::string one; !rest.empty() && RE2::Consume(&rest, kPiece, &one);) {
    statements.push_back(one);
  }
  return statements;
}

// Returns shell code that sets `_tested` to the steps whose failure the script
// handles, and `_plain` to the rest. Bash reports a command in its own
// spelling, so spaces and the 1 of `1>` are dropped here, as `_squeeze` drops
// them from the command.
std::string SortSteps(const std::string& script) {
  static const RE2 kCondition(
      R"(^\s*((then|do|else)\s+|[({]\s*)*(if|elif|while|until|!)\s)");
  static const RE2 kGivesUp(R"(\b(exit|return)\s*([1-9$;}]|$)|\bfalse\b)");
  std::string tested;
  std::string plain;
  for (const std::string& statement : Statements(script)) {
    size_t handled = statement.rfind("||");
    if (RE2::PartialMatch(statement, kCondition)) {
      handled = statement.size();
    } else if (handled == std::string::npos ||
               RE2::PartialMatch(statement.substr(handled), kGivesUp)) {
      handled = 0;
    }
    absl::StrAppend(&tested, statement.substr(0, handled), ";");
    absl::StrAppend(&plain, statement.substr(handled), ";");
  }
  for (std::string* steps : {&tested, &plain}) {
    absl::StrReplaceAll({{"\\\n", ""}}, steps);
    std::erase_if(*steps, absl::ascii_isspace);
    RE2::GlobalReplace(steps, "1+>", ">");
  }
  return absl::StrCat("_tested=", ShellQuote(tested),
                      "; _plain=", ShellQuote(plain), ";");
}

// This includes `./app &> log`, which `sh` would run in the background.
bool CanHideAFailure(const std::string& script) {
  static const RE2 kHides(
      R"((?s)(^|[^|])\|([^|]|$)|&.*\bwait\b|&&.*[;\n]\s*\S|\$\([^(]|`|<\(|&>)");
  return RE2::PartialMatch(script, kHides);
}

// The hooks go on one line, so that messages give the script's own line
// numbers.
std::string WithHooks(bool as_sh, const std::string& script) {
  // With xpg_echo, bash's `echo` reads backslashes as that of `sh` does.
  return absl::StrCat("shopt -s inherit_errexit", as_sh ? " xpg_echo" : "",
                      "; ", SortSteps(script),
                      absl::StrReplaceAll(kHooks, {{"\n", " "}}), script);
}

}  // namespace

std::vector<std::string> ShellWords(const std::string& script) {
  return ListWords({"/bin/sh", "-c", script});
}

std::vector<std::string> ListWords(std::vector<std::string> words) {
  static const RE2 kEnv("((/usr)?/bin/)?env");
  static const RE2 kShell("((/usr)?/bin/)?(ba)?sh");
  static const RE2 kOption(
      "--no(rc|profile)|-[elux]+|-[elux]*o|pipefail|errexit|nounset");
  static const RE2 kLastOption("-[elux]*c[elux]*");
  static const RE2 kAssignment(R"((?s)\w+=.*)", RE2::Latin1);
  size_t at = 0;
  const auto take = [&](const RE2& pattern) {
    const bool found = at < words.size() && RE2::FullMatch(words[at], pattern);
    at += found ? 1 : 0;
    return found;
  };
  if (take(kEnv)) {
    while (take(kAssignment)) {
    }
  }
  const size_t shell = at;
  if (!take(kShell)) return words;
  while (take(kOption)) {
  }
  if (!take(kLastOption) || at == words.size()) return words;

  if (!CanHideAFailure(words[at])) {
    words[at - 1].insert(1, "e");
    return words;
  }
  words[at] = WithHooks(!words[shell].ends_with("bash"), words[at]);
  words[shell] = "/bin/bash";
  if (words.size() == at + 1) words.emplace_back("sh");
  return words;
}

}  // namespace samerig
