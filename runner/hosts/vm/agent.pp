# Installs the built-in recommenders, which Vagrant has copied to /opt/newsarena/lib, and starts one.

$home = '/opt/newsarena'
$port = Integer($facts['agent_port'])
$config = String(Binary("${facts['agent_config']}"), '%s')
$packages = String(Binary("${facts['agent_packages']}"), '%s').split(' ')

Exec { path => '/usr/sbin:/usr/bin:/sbin:/bin' }

package { unique(['python3-venv', 'nftables'] + $packages):
  ensure => installed,
}
-> exec { "python3 -m venv ${home}/venv":
  creates => "${home}/venv/bin/pip",
}
-> exec { 'install the libraries':
  cwd     => $home,
  command => "${home}/venv/bin/pip install -r vm/requirements.txt && cp vm/requirements.txt installed.txt",
  unless  => 'cmp vm/requirements.txt installed.txt',
  timeout => 1800,
}

# Swap would let an agent have more memory than its profile.
exec { 'swapoff --all':
  onlyif => 'grep --quiet ^/ /proc/swaps',
}

# Agents listen on loopback, as they do in the sandbox. This rule forwards the VM's port to them.
file { '/etc/nftables.conf':
  content => @("RULES"),
    flush ruleset
    table ip newsarena {
      chain prerouting {
        type nat hook prerouting priority dstnat
        tcp dport ${port} dnat to 127.0.0.1
      }
    }
    | RULES
  require => Package['nftables'],
}
~> service { 'nftables':
  ensure => running,
  enable => true,
}

file { '/etc/sysctl.d/newsarena.conf':
  content => @(SETTINGS),
    net.ipv4.conf.all.route_localnet = 1
    # An allocation larger than the VM then ends in an OOM kill, as gradual growth does.
    vm.overcommit_memory = 1
    | SETTINGS
}
~> exec { 'sysctl --load /etc/sysctl.d/newsarena.conf':
  refreshonly => true,
}

# The runner calls this script over SSH to start each agent. It delegates a cgroup to the supervisor.
file { "${home}/supervisor":
  mode    => '0755',
  content => @("SCRIPT"/L),
    #!/bin/sh
    exec sudo systemd-run --quiet --pipe --collect --uid=vagrant --property=Delegate=yes \
      --property=OOMPolicy=continue --setenv=PYTHONPATH=${home}/lib --setenv=PYTHONUNBUFFERED=1 \
      --setenv=PATH=${home}/venv/bin:/usr/local/bin:/usr/bin:/bin ${home}/venv/bin/python -m supervisor
    | SCRIPT
}

file { '/srv/agent':
  ensure => directory,
  owner  => 'vagrant',
}

unless $config.empty {
  file {
    "${home}/agent.json":
      content => $config;
    '/etc/systemd/system/newsarena-agent.service':
      content => @("UNIT"/$),
        [Service]
        User=vagrant
        Environment=PYTHONPATH=${home}/lib
        ExecStart=/bin/sh -c 'exec ${home}/venv/bin/python -m recommenders "\$\$(cat ${home}/agent.json)" --port ${port}'
        # The service has started once it listens, so that a bad config fails the provisioning.
        ExecStartPost=/bin/sh -c 'until ss -Hltn sport = ${port} | grep -q .; do kill -0 \$\$MAINPID || exit 1; sleep 1; done'
        TimeoutStartSec=300

        [Install]
        WantedBy=multi-user.target
        | UNIT
  }
  ~> service { 'newsarena-agent':
    ensure    => running,
    enable    => true,
    subscribe => Exec['install the libraries'],
  }
}
