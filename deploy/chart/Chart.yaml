apiVersion: v2
name: snug
description: A Vertical Pod Autoscaler recommender
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [autoscaling, vpa, right-sizing]
