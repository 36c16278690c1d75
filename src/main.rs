fn main() -> std::process::ExitCode {
    ctx::cmd::run(&std::env::args_os().collect::<Vec<_>>()).into()
}
