#include "triton/Runtime/SimulatorDevice.h"

#include <mutex>
#include <optional>
#include <utility>

namespace nereid::runtime {
namespace {

class SimulatedFunction final : public Function {
public:
  SimulatedFunction(KernelImage image, sim::Host &host) : image(std::move(image)), host(host) {}

  void launch(const Grid &grid, Stream, const Parameters &parameters,
              std::span<const Buffer> buffers) override {
    decoded().launch({.grid = grid,
                      .block = {image.threads, 1, 1},
                      .dynamicSharedBytes = image.sharedBytes,
                      .cooperative = image.cooperative,
                      .parameters = parameters.bytes(),
                      .buffers = buffers,
                      .cubin = image.cubin},
                     host);
  }

  uintptr_t handle() const override { return 0; }
  uintptr_t moduleHandle() const override { return 0; }

private:
  /// Tuning loads many kernels that it never launches, so decoding waits for the first launch.
  const sim::Kernel &decoded() {
    std::scoped_lock lock(decoding);
    if (!kernel)
      kernel.emplace(image.ptx, image.name);
    return *kernel;
  }

  KernelImage image;
  sim::Host &host;
  std::mutex decoding;
  std::optional<sim::Kernel> kernel;
};

class SimulatorDevice final : public Device {
public:
  explicit SimulatorDevice(sim::Host &host) : host(host) {}

  int ordinal() const override { return -1; }
  bool checksAccesses() const override { return true; }

  std::unique_ptr<Function> load(KernelImage image) override {
    return std::make_unique<SimulatedFunction>(std::move(image), host);
  }

  uint64_t translate(uint64_t address) override { return address; }

  TensorMap encodeTensorMap(const TiledTensor &tensor) override {
    return {sim::encodeTensorMap(tensor)};
  }

  void synchronize(Stream) override {}

private:
  sim::Host &host;
};

} // namespace

std::shared_ptr<Device> makeSimulatorDevice(sim::Host &host) {
  return std::make_shared<SimulatorDevice>(host);
}

} // namespace nereid::runtime
