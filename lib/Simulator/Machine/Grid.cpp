#include "Machine/Grid.h"

#include "Machine/Program.h"

#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <thread>
#include <unordered_set>
#include <utility>

namespace nereid::sim {
namespace {

using Time = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// A launch that is over sooner than this never starts a thread.
constexpr auto soloTime = 300us;
constexpr auto pollInterval = 20ms;
/// Pauses without progress after which a program is suspected of spinning.
constexpr unsigned patience = 3;
constexpr size_t maxFingerprints = 4096;

/// The host may have changed the rounding mode, or be flushing subnormals.
class DefaultFloatEnvironment {
public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved); }

private:
  std::fenv_t saved{};
};

/// A live program, and what is known of it since the last time that any program made progress.
struct Resident {
  struct Watch {
    uint64_t epoch = 0;
    unsigned pauses = 0;
    bool readGlobal = false;
    /// It came back to an earlier state, so it goes on only if another program changes memory.
    bool isStuck = false;
    std::unordered_set<uint64_t> fingerprints{};
  };

  std::unique_ptr<Program> program;
  unsigned pollingPauses = 0;
  Watch watch{};
  std::array<Activity::Polled, 4> polled{};

  bool isWaiting() const { return watch.isStuck || pollingPauses > patience; }
  /// It waits, and what it polls has not changed.
  bool isAsleep() const {
    return isWaiting() && std::ranges::all_of(polled, [](const Activity::Polled &bytes) {
             return !bytes.address || bytes.now() == bytes.value;
           });
  }
};

class Grid {
public:
  Grid(const Module &module, const Launch &launch, const Options &options, Host &host)
      : context{module,
                launch,
                options,
                host,
                {module, launch, host},
                options.globalRaces || options.checks.races ? std::make_unique<AccessHistory>()
                                                            : nullptr},
        host(host), total(volume(launch.grid) / volume(module.cluster)),
        capacity(residentPrograms(module, launch) / volume(module.cluster)),
        counters(options.profile ? module.locations.size() : 1) {}

  std::vector<Counters> run() {
    work(true);
    for (std::unique_lock lock(mutex); !helpersDone.wait_for(
             lock, pollInterval, [&] { return finishedHelpers == helpers.size(); });) {
      lock.unlock();
      guarded([&] { serveHost(); });
      lock.lock();
    }
    helpers.clear();
    if (error)
      std::rethrow_exception(error);
    deliverOutput();
    for (const auto &[line, warning] : warnings)
      host.warn(warning.second);
    if (fault)
      throw KernelFault(*fault);
    return std::move(counters);
  }

private:
  template <typename Action>
  void guarded(Action action) {
    try {
      action();
    } catch (...) {
      std::lock_guard lock(mutex);
      if (!error)
        error = std::current_exception();
      isStopping = true;
    }
  }

  void work(bool isLauncher) {
    std::vector<Counters> own(counters.size());
    guarded([&] { runPrograms(own, isLauncher); });
    std::lock_guard lock(mutex);
    for (size_t index = 0; index < own.size(); ++index)
      counters[index] += own[index];
    finishedHelpers += !isLauncher;
    helpersDone.notify_all();
  }

  /// Runs one program at a time, unless all that it has are waiting for others to start.
  void runPrograms(std::span<Counters> own, bool isLauncher) {
    DefaultFloatEnvironment environment;
    std::vector<Resident> residents;
    std::unique_ptr<Program> spare;
    for (size_t turn = 0; !isStopping;) {
      if (std::ranges::all_of(residents, &Resident::isWaiting)) {
        if (!residents.empty())
          std::this_thread::yield();
        for (size_t wanted = std::max<size_t>(residents.size(), 1); wanted--;) {
          std::optional<uint64_t> index = admit();
          if (!index)
            break;
          residents.push_back(
              {spare ? std::exchange(spare, nullptr) : std::make_unique<Program>(context, own)});
          residents.back().program->start(*index);
        }
        if (residents.empty())
          return;
      }
      // Sleepers run one a round, as they may poll more than is watched, or give up.
      const Resident *woken = &residents[turn++ % residents.size()];
      for (Resident &resident : residents) {
        if (isStopping)
          return;
        if (&resident != woken && resident.isAsleep())
          continue;
        if (advance(resident))
          spare = std::move(resident.program);
        if (isLauncher)
          keepHouse();
      }
      std::erase_if(residents, [](const Resident &resident) { return !resident.program; });
    }
  }

  std::optional<uint64_t> admit() {
    std::lock_guard lock(mutex);
    if (started == total || live == capacity)
      return std::nullopt;
    ++live;
    return started++;
  }

  /// Returns whether the program has ended.
  bool advance(Resident &resident) {
    Program &program = *resident.program;
    bool hasEnded = true;
    std::optional<KernelFault> found;
    try {
      hasEnded = program.run();
      if (!hasEnded && isDeadlocked(resident))
        found = program.describeSpin();
    } catch (const KernelFault &thrown) {
      found = thrown;
    }

    std::lock_guard lock(mutex);
    if (!program.output.empty())
      output[program.index] += std::exchange(program.output, {});
    // Programs start in order, so the lowest is the one that a single thread would have reported.
    for (const auto &[line, warning] : program.warnings)
      if (auto known = warnings.find(line);
          known == warnings.end() || program.index < known->second.first)
        warnings.insert_or_assign(line, std::pair(program.index, warning));
    if (found && (!fault || program.index < faultingProgram)) {
      fault = found;
      faultingProgram = program.index;
      isStopping = true;
    }
    if (hasEnded) {
      --live;
      noteProgress();
    }
    return hasEnded;
  }

  void noteProgress() {
    ++epoch;
    stuck = 0;
  }

  bool isDeadlocked(Resident &resident) {
    Activity activity = std::exchange(resident.program->activity, {});
    resident.pollingPauses = activity.polledGlobal ? resident.pollingPauses + 1 : 0;
    resident.polled = activity.polled;
    Resident::Watch &watch = resident.watch;
    bool repeats = false;
    if (!activity.progressed && !watch.isStuck && ++watch.pauses > patience) {
      if (watch.fingerprints.size() == maxFingerprints)
        watch.fingerprints.clear();
      repeats = !watch.fingerprints.insert(resident.program->fingerprint()).second;
    }
    watch.readGlobal |= activity.readGlobal && watch.pauses > patience;
    if (repeats && !watch.readGlobal)
      return true;

    std::lock_guard lock(mutex);
    if (activity.progressed)
      noteProgress();
    if (watch.epoch != epoch) {
      watch = {epoch};
      return false;
    }
    watch.isStuck |= repeats;
    stuck += repeats;
    return stuck == live && (started == total || live == capacity);
  }

  /// The launching thread's own duties.
  void keepHouse() {
    Time::time_point now = Time::now();
    if (!hasStartedHelpers && !context.module.hasBreakpoint && now - startTime > soloTime)
      startHelpers();
    if (now - lastPoll > pollInterval) {
      lastPoll = now;
      serveHost();
    }
  }

  void startHelpers() {
    hasStartedHelpers = true;
    unsigned threads =
        context.options.threads ? context.options.threads : std::thread::hardware_concurrency();
    uint64_t waiting = total - started;
    try {
      while (helpers.size() + 1 < threads && helpers.size() < waiting)
        helpers.emplace_back([this] { work(false); });
    } catch (const std::system_error &) {
      return; // The system allows no more threads, and those that exist do all the work.
    }
  }

  void serveHost() {
    deliverOutput();
    host.poll();
  }

  void deliverOutput() {
    std::unique_lock lock(mutex);
    std::map<uint64_t, std::string> texts = std::exchange(output, {});
    lock.unlock();
    for (const auto &[program, text] : texts)
      host.print(text);
  }

  LaunchContext context;
  Host &host;
  const uint64_t total;
  const uint64_t capacity;
  std::atomic<bool> isStopping = false;

  // The launching thread's alone.
  const Time::time_point startTime = Time::now();
  Time::time_point lastPoll = startTime;
  bool hasStartedHelpers = false;

  std::mutex mutex;
  std::condition_variable helpersDone;
  size_t finishedHelpers = 0;
  uint64_t started = 0;
  uint64_t live = 0;
  /// Counts progress of any program; `stuck` programs were proved so since it last changed.
  uint64_t epoch = 1;
  uint64_t stuck = 0;
  std::vector<Counters> counters;
  std::map<uint64_t, std::string> output;
  /// By line of PTX, with the program that gave it.
  std::map<uint32_t, std::pair<uint64_t, KernelFault>> warnings;
  std::optional<KernelFault> fault;
  uint64_t faultingProgram = 0;
  std::exception_ptr error;

  std::vector<std::jthread> helpers;
};

} // namespace

uint64_t residentPrograms(const Module &module, const Launch &launch) {
  constexpr uint64_t programsPerProcessor = 32;
  constexpr uint64_t threadsPerProcessor = 2048;
  uint64_t threads =
      alignUp(uint64_t{launch.block[0]} * launch.block[1] * launch.block[2], warpSize);
  uint64_t shared = sharedBase + module.dynamicSharedOffset + launch.dynamicSharedBytes;
  return processorCount * std::min({programsPerProcessor, threadsPerProcessor / threads,
                                    (sharedBase + maxSharedBytes) / shared});
}

std::vector<Counters> runGrid(const Module &module, const Launch &launch, const Options &options,
                              Host &host) {
  return Grid(module, launch, options, host).run();
}

} // namespace nereid::sim
