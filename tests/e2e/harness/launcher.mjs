// usage: node launcher.mjs PORT
// Starts the tests' programs on Windows, for system.py, which listens on the port. Each connection carries one command.
// A program that Wine starts itself gets Wine's own home and no console, and PowerShell does nothing without one.
import { execFile } from "node:child_process"
import { connect } from "node:net"
import { createInterface } from "node:readline"

// What every Windows program may count on. The rest of this machine's variables are left out.
const STANDARD =
  /^(System(Root|Drive)|windir|ComSpec|PATHEXT|OS|Program.*|PROCESSOR_.*|NUMBER_OF_PROCESSORS|PSModuleAnalysisCachePath)$/i
const standard = Object.fromEntries(Object.entries(process.env).filter(([name]) => STANDARD.test(name)))
const root = process.env.SystemRoot

function awaitCommand() {
  const socket = connect(Number(process.argv[2]), "127.0.0.1")
  createInterface(socket).once("line", (line) => {
    awaitCommand()
    const { command, cwd, env, timeout } = JSON.parse(line)
    const PATH = `${env.PATH};${root}\\System32;${root}`
    const options = { cwd, env: { ...standard, ...env, PATH }, timeout, maxBuffer: Infinity, windowsHide: true }
    const child = execFile(command[0], command.slice(1), options, (error, stdout, stderr) => {
      // Anything but an exit code means that the program did not start, or ran out of time.
      const code = error ? error.code : 0
      socket.end(JSON.stringify({ code, stdout, stderr, fault: Number.isInteger(code) ? null : error.message }))
    })
    child.stdin.end()
  })
}

awaitCommand()
