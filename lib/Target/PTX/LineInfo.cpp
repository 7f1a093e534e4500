#include "Steps.h"

#include "triton/Dialect/Triton/IR/SourcePosition.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/Support/Path.h"

#include <map>

using namespace mlir;
using namespace mlir::LLVM;

namespace nereid {
namespace {

/// Rewrites the locations of one function. A helper's scope has a name and a file but no types, so
/// it is the same wherever, and at whichever types, the helper was inlined.
class ScopeBuilder {
public:
  explicit ScopeBuilder(LLVMFuncOp function) : context(function.getContext()), builder(context) {
    std::vector<triton::SourcePosition> chain = triton::getCallChain(function.getLoc());
    triton::SourcePosition start = chain.empty() ? triton::SourcePosition{"unknown", 0, 0, {}} //
                                                 : chain.back();
    start.function = function.getName();
    // Directives alone give `.loc` lines without DWARF sections for `ptxas` to parse.
    unit = DICompileUnitAttr::get(newId(), llvm::dwarf::DW_LANG_C, getFile(start),
                                  builder.getStringAttr("triton"), /*isOptimized=*/true,
                                  DIEmissionKind::DebugDirectivesOnly);
    functionScope = createSubprogram(start);
    functionLoc = inScope(start, functionScope);
  }

  Location getFunctionLoc() const { return functionLoc; }

  Location convert(Location loc) {
    auto [entry, isNew] = converted.try_emplace(loc, functionLoc);
    std::vector<triton::SourcePosition> chain;
    if (isNew)
      chain = triton::getCallChain(loc);
    if (chain.empty())
      return entry->second;

    DIFileAttr file = getFile(chain.back());
    DILocalScopeAttr scope = functionScope;
    if (file != functionScope.getFile())
      scope = DILexicalBlockFileAttr::get(functionScope, file, /*discriminator=*/0);
    Location result = inScope(chain.back(), scope);
    for (const triton::SourcePosition &position : llvm::drop_begin(llvm::reverse(chain)))
      result = CallSiteLoc::get(inScope(position, getHelperScope(position)), result);
    return entry->second = result;
  }

private:
  DistinctAttr newId() { return DistinctAttr::create(builder.getUnitAttr()); }

  DIFileAttr getFile(const triton::SourcePosition &position) {
    // `ptxas` ends a string at a double quote, even an escaped one.
    std::string path = position.file;
    std::ranges::replace(path, '"', '\'');
    return DIFileAttr::get(context, llvm::sys::path::filename(path),
                           llvm::sys::path::parent_path(path));
  }

  DISubprogramAttr createSubprogram(const triton::SourcePosition &position) {
    DIFileAttr file = getFile(position);
    StringAttr name = builder.getStringAttr(
        position.function.empty() ? "helper" : toPTXIdentifier(position.function));
    return DISubprogramAttr::get(context, newId(), unit, file, name, name, file, position.line,
                                 position.line,
                                 DISubprogramFlags::Definition | DISubprogramFlags::Optimized,
                                 DISubroutineTypeAttr::get(context, {}), {}, {});
  }

  DISubprogramAttr getHelperScope(const triton::SourcePosition &position) {
    DISubprogramAttr &scope = helperScopes[{position.file, position.function}];
    if (!scope)
      scope = createSubprogram(position);
    return scope;
  }

  Location inScope(const triton::SourcePosition &position, DILocalScopeAttr scope) {
    return builder.getFusedLoc(
        {FileLineColLoc::get(context, position.file, position.line, position.column)}, scope);
  }

  MLIRContext *context;
  Builder builder;
  DICompileUnitAttr unit;
  DISubprogramAttr functionScope;
  LocationAttr functionLoc;
  std::map<std::pair<std::string, std::string>, DISubprogramAttr> helperScopes;
  DenseMap<Location, Location> converted;
};

} // namespace

void attachLineInfo(ModuleOp module) {
  for (LLVMFuncOp function : module.getOps<LLVMFuncOp>()) {
    if (function.isExternal())
      continue;
    ScopeBuilder scopes(function);
    function.getBody().walk([&](Operation *op) { op->setLoc(scopes.convert(op->getLoc())); });
    function->setLoc(scopes.getFunctionLoc());
  }
}

} // namespace nereid
