"""One small project for each build tool: app needs big and small, which both need core.

Each function returns the files by their names. `size` is how many functions `big` has.
"""

import json

NEEDS = {"core": [], "big": ["core"], "small": ["core"], "app": ["big", "small"]}


def functions(template, module, size):
    count = size if module == "big" else 1
    return "".join(template.replace("N", str(i + 2)) + "\n" for i in range(count))


def calls(template, module):
    return "".join(" + " + template.replace("M", other) for other in NEEDS[module])


LOOP = "int s = 0; for (int i = 0; i < x; i++) s += i % N ? s * N : i; return s;"


def cargo(size):
    members = json.dumps(list(NEEDS))
    files = {"Cargo.toml": f'[workspace]\nresolver = "2"\nmembers = {members}\n'}
    for module, needs in NEEDS.items():
        files[f"{module}/Cargo.toml"] = (
            f'[package]\nname = "demo-{module}"\nversion = "0.1.0"\nedition = "2021"\n'
            "[dependencies]\n" + "".join(f'demo-{n} = {{ path = "../{n}" }}\n' for n in needs)
        )
        body = "pub fn fN(x: u32) -> u32 { (0..x).filter(|i| i % N == 0).sum() }"
        text = functions(body, module, size)
        text += f"pub fn value() -> u32 {{ f2(1){calls('demo_M::value()', module)} }}\n"
        if module == "app":
            files["app/src/main.rs"] = text + 'fn main() { println!("{}", value()); }\n'
        else:
            files[f"{module}/src/lib.rs"] = text
    files["core/build.rs"] = "fn main() {}\n"
    return files


def go(size):
    files = {"go.mod": "module example.com/demo\ngo 1.19\n"}
    for module, needs in NEEDS.items():
        body = (
            "func FN(x int) (s int) { for i := 0; i < x; i++ { if i%N == 0 { s += i } }; return }"
        )
        files[f"{module}/{module}.go"] = (
            f"package {'main' if module == 'app' else module}\n"
            + "".join(f'import "example.com/demo/{n}"\n' for n in needs)
            + functions(body, module, size)
            + f"func Value() int {{ return F2(1){calls('M.Value()', module)} }}\n"
            + ("func main() { println(Value()) }\n" if module == "app" else "")
        )
    return files


def java_sources(size):
    body = (
        "static int fN(int x) { return java.util.List.of(x, N).stream().mapToInt(i -> i).sum(); }"
    )
    return {
        f"{module}/src/main/java/{module}/Lib.java": f"package {module};\npublic class Lib {{\n"
        + functions(body, module, size)
        + f"public static int value() {{ return f2(1){calls('M.Lib.value()', module)}; }}\n}}\n"
        for module in NEEDS
    }


def gradle(size):
    files = {"settings.gradle": "".join(f"include '{module}'\n" for module in NEEDS)}
    for module, needs in NEEDS.items():
        files[f"{module}/build.gradle"] = "apply plugin: 'java'\n" + "".join(
            f"dependencies {{ implementation project(':{n}') }}\n" for n in needs
        )
    return files | java_sources(size)


def c_sources(size):
    return {
        f"{module}/{module}.c": "".join(f"int {n}(void);\n" for n in needs)
        + functions(f"int {module}_N(int x) {{ {LOOP} }}", module, size)
        + f"int {'main' if module == 'app' else module}(void) {{ return 0{calls('M()', module)}; }}\n"
        for module, needs in NEEDS.items()
    }


def bazel(size):
    """Bazel would download rules_cc and rules_java, which here only call its built-in rules."""
    rules = {
        "cc": ["cc_library", "cc_toolchain", "cc_toolchain_suite"],
        "java": ["java_import", "java_runtime"],
    }
    files = {"WORKSPACE": ""}
    for language, names in rules.items():
        folder = f"rules_{language}"
        files["WORKSPACE"] += f'local_repository(name = "{folder}", path = "{folder}")\n'
        files[f"{folder}/WORKSPACE"] = files[f"{folder}/{language}/BUILD"] = ""
        files[f"{folder}/{language}/defs.bzl"] = "".join(
            f"def {name}(**options): native.{name}(**options)\n" for name in names
        )
    for module, needs in NEEDS.items():
        rule = "cc_binary" if module == "app" else "cc_library"
        files[f"{module}/BUILD"] = (
            f'{rule}(name = "{module}", srcs = ["{module}.c"], copts = ["-O2"], linkstatic = True,\n'
            f'  deps = {json.dumps([f"//{n}" for n in needs])}, visibility = ["//visibility:public"])\n'
        )
    return files | c_sources(size)


def scons(size):
    script = """\
import time
DefaultEnvironment(tools=[])
env = Environment(tools=["gcc", "ar", "gnulink"], CFLAGS="-O2", CPPPATH=".")
def table(target, source, env):
    started = time.process_time()
    while time.process_time() - started < 1.5:
        pass
    with open(str(source[0])) as text, open(str(target[0]), "w") as header:
        header.write(text.read())
env.Command("table.h", "table.txt", table)
libraries = [env.Library(f"{name}/{name}.c") for name in ("big", "small", "core")]
env.Program("app/app", ["app/app.c"] + libraries)
"""
    files = {"SConstruct": script, "table.txt": "#define TABLE 1\n"} | c_sources(size)
    files["big/big.c"] = '#include "table.h"\n' + files["big/big.c"]
    return files


def npm(size):
    files = {"package.json": json.dumps({"name": "all", "workspaces": list(NEEDS)})}
    for module, needs in NEEDS.items():
        files[f"{module}/package.json"] = json.dumps(
            {"name": f"@demo/{module}", "version": "1.0.0", "scripts": {"build": "tsc -p ."}}
        )
        options = {"outDir": "dist", "rootDir": "src", "composite": True, "lib": ["es5"]}
        files[f"{module}/tsconfig.json"] = json.dumps(
            {
                "compilerOptions": options | {"types": [], "skipLibCheck": True},
                "references": [{"path": f"../{n}"} for n in needs],
            }
        )
        body = "export function fN(x: number[]) { return x.map(i => i % N).filter(i => i > 0) }"
        files[f"{module}/src/index.ts"] = (
            "".join(f'import * as {n} from "../../{n}/dist"\n' for n in needs)
            + functions(body, module, size)
            + f"export const value = 1{calls('M.value', module)}\n"
        )
    return files
