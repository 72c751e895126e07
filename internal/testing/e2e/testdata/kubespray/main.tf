# A small cluster with the names, descriptions and metadata that kubespray's Terraform gives.

terraform {
  required_providers {
    openstack = { source = "registry.terraform.io/hashicorp/openstack" }
  }
}

provider "openstack" {
  use_octavia = true
}

variable "name" {}
variable "public_key" {}

locals {
  groups = {
    "k8s"        = "Kubernetes"
    "k8s-master" = "Kubernetes Master"
    "k8s-worker" = "Kubernetes worker nodes"
  }
  machines = {
    "k8s-master-1"  = { role = "master", group = "k8s-master", inventory = "etcd,kube_control_plane,k8s_cluster" }
    "k8s-node-nf-1" = { role = "node", group = "k8s-worker", inventory = "kube_node,k8s_cluster,no_floating" }
  }
}

data "openstack_networking_network_v2" "outside" {
  name = "public"
}

data "openstack_images_image_v2" "system" {
  name = "tiny"
}

resource "openstack_compute_keypair_v2" "login" {
  name       = "kubernetes-${var.name}"
  public_key = var.public_key
}

resource "openstack_networking_secgroup_v2" "group" {
  for_each    = local.groups
  name        = "${var.name}-${each.key}"
  description = "${var.name} - ${each.value}"
}

resource "openstack_networking_network_v2" "inside" {
  name = "internal"
}

resource "openstack_networking_subnet_v2" "inside" {
  name       = "${var.name}-internal-network"
  network_id = openstack_networking_network_v2.inside.id
  cidr       = "10.0.0.0/24"
}

resource "openstack_networking_router_v2" "out" {
  name                = "${var.name}-router"
  external_network_id = data.openstack_networking_network_v2.outside.id
}

resource "openstack_networking_router_interface_v2" "out" {
  router_id = openstack_networking_router_v2.out.id
  subnet_id = openstack_networking_subnet_v2.inside.id
}

resource "openstack_compute_servergroup_v2" "spread" {
  for_each = local.machines
  name     = "k8s-${each.value.role}-srvgrp"
  policies = ["soft-anti-affinity"]
}

resource "openstack_networking_port_v2" "machine" {
  for_each           = local.machines
  name               = "${var.name}-${each.key}"
  network_id         = openstack_networking_network_v2.inside.id
  security_group_ids = [for g in ["k8s", each.value.group] : openstack_networking_secgroup_v2.group[g].id]
  fixed_ip {
    subnet_id = openstack_networking_router_interface_v2.out.subnet_id
  }
}

resource "openstack_compute_instance_v2" "machine" {
  for_each    = local.machines
  name        = "${var.name}-${each.key}"
  flavor_name = "tiny"
  key_pair    = openstack_compute_keypair_v2.login.name
  metadata    = { ssh_user = "ubuntu", kubespray_groups = each.value.inventory }
  network {
    port = openstack_networking_port_v2.machine[each.key].id
  }
  scheduler_hints {
    group = openstack_compute_servergroup_v2.spread[each.key].id
  }
  block_device {
    uuid                  = data.openstack_images_image_v2.system.id
    source_type           = "image"
    destination_type      = "volume"
    volume_size           = 1
    delete_on_termination = true
  }
}

resource "openstack_lb_loadbalancer_v2" "api" {
  name          = "${var.name}-api-loadbalancer"
  vip_subnet_id = openstack_networking_router_interface_v2.out.subnet_id
}

resource "openstack_lb_listener_v2" "api" {
  name            = "api-listener"
  loadbalancer_id = openstack_lb_loadbalancer_v2.api.id
  protocol        = "TCP"
  protocol_port   = 6443
}

resource "openstack_lb_pool_v2" "api" {
  name        = "api-pool"
  listener_id = openstack_lb_listener_v2.api.id
  protocol    = "TCP"
  lb_method   = "ROUND_ROBIN"
}

resource "openstack_lb_member_v2" "api" {
  pool_id       = openstack_lb_pool_v2.api.id
  address       = openstack_networking_port_v2.machine["k8s-master-1"].all_fixed_ips[0]
  protocol_port = 6443
}

resource "openstack_networking_floatingip_v2" "address" {
  for_each = {
    master = openstack_networking_port_v2.machine["k8s-master-1"].id
    api    = openstack_lb_loadbalancer_v2.api.vip_port_id
  }
  pool    = data.openstack_networking_network_v2.outside.name
  port_id = each.value
}
