fn main() -> std::process::ExitCode {
    ctx::run(&std::env::args_os().collect::<Vec<_>>()).into()
}
